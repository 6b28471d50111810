// FAIL: opt % --pipeline inline
//
// It would never end.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @again} : (tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @again(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @again} : (tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
