// RUN: opt % --pipeline view-as-images
//
// OpenCV takes axis -4 for the channels.
func.func @main(%x: tensor<2x2x2x3xf32>) -> tensor<4x2x2x3xf32> {
  %axis = "tf.Const"() {value = dense<-4> : tensor<i32>} : () -> tensor<i32>
  %y = "tf.ConcatV2"(%x, %x, %axis) : (tensor<2x2x2x3xf32>, tensor<2x2x2x3xf32>, tensor<i32>) -> tensor<4x2x2x3xf32>
  func.return %y : tensor<4x2x2x3xf32>
}
