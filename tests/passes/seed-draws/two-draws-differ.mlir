// RUN: opt % --pipeline seed-draws
//
// A reader would merge the two, and the difference would be zero.
func.func @main(%shape: tensor<1xi32>) -> tensor<2xf32> {
  %a = "tf.RandomUniform"(%shape) : (tensor<1xi32>) -> tensor<2xf32>
  %b = "tf.RandomUniform"(%shape) : (tensor<1xi32>) -> tensor<2xf32>
  %y = "tf.Sub"(%a, %b) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
