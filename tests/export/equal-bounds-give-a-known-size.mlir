// RUN: export % --to stablehlo --input-shape input= --portable -o -
//
// As tf.math.bincount bounds its length.
func.func @main(%x: tensor<i32>) -> tensor<?xi32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %four = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %at_least = "tf.Maximum"(%four, %x) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %size = "tf.Minimum"(%four, %at_least) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %y = "tf.Range"(%zero, %size, %one) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<?xi32>
  func.return %y : tensor<?xi32>
}
