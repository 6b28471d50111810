// RUN: opt % --pipeline spell-out-broadcasts
//
// As in an L2 normalization. OpenCV multiplies only tensors of one shape.
func.func @main(%x: tensor<2x3xf32>, %norm: tensor<2x1xf32>) -> tensor<2x3xf32> {
  %y = "tf.Mul"(%x, %norm) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}
