// RUN: opt % --pipeline view-as-images,simplify-shapes
//
// OpenCV scrambles a reshape to an image one pixel high, so the window slides down instead.
func.func @main(%x: tensor<?x6x2xf32>) -> tensor<*xf32> {
  %high = "tf.Const"() {value = dense<[-1, 1, 6, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %image = "tf.Reshape"(%x, %high) : (tensor<?x6x2xf32>, tensor<4xi32>) -> tensor<*xf32>
  %y = "tf.MaxPool"(%image) {ksize = [1, 1, 2, 1], padding = "VALID", strides = [1, 1, 2, 1]} : (tensor<*xf32>) -> tensor<*xf32>
  func.return %y : tensor<*xf32>
}
