// RUN: opt % --pipeline pin-layouts
//
// OpenCV gives an image its layout only when it reshapes another, or makes a single pixel.
func.func @main(%x: tensor<?x8xf32>) -> tensor<*xf32> {
  %shape = "tf.Const"() {value = dense<[-1, 2, 2, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %y = "tf.Reshape"(%x, %shape) : (tensor<?x8xf32>, tensor<4xi32>) -> tensor<*xf32>
  func.return %y : tensor<*xf32>
}
