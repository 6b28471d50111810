// RUN: opt % --pipeline separate-draws
//
// TensorFlow gives the two calls of @kept successive numbers, and those of @inlined the same ones.
func.func @main() -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %a = "tf.StatefulPartitionedCall"() {f = @kept} : () -> tensor<2xf32>
  %b = "tf.StatefulPartitionedCall"() {f = @kept} : () -> tensor<2xf32>
  %c = "tf.StatefulPartitionedCall"() {f = @inlined} : () -> tensor<2xf32>
  %d = "tf.StatefulPartitionedCall"() {f = @inlined} : () -> tensor<2xf32>
  func.return %a, %b, %c, %d : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
func.func private @kept() -> tensor<2xf32> attributes {tf._noinline = true} {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %draw = "tf.RandomUniform"(%shape) {seed = 1 : i64, seed2 = 7 : i64} : (tensor<1xi32>) -> tensor<2xf32>
  func.return %draw : tensor<2xf32>
}
func.func private @inlined() -> tensor<2xf32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %draw = "tf.RandomUniform"(%shape) {seed = 1 : i64, seed2 = 7 : i64} : (tensor<1xi32>) -> tensor<2xf32>
  func.return %draw : tensor<2xf32>
}
