// RUN: opt % --pipeline fold-constants
//
// Folding would put a megabyte in the file.
func.func @main() -> tensor<*xf32> {
  %dims = "tf.Const"() {value = dense<[512, 512]> : tensor<2xi32>} : () -> tensor<2xi32>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %y = "tf.Fill"(%dims, %one) : (tensor<2xi32>, tensor<f32>) -> tensor<*xf32>
  func.return %y : tensor<*xf32>
}
