// RUN: opt % --pipeline inline
//
// The function asks to stay one.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.PartitionedCall"(%x) {config = "", config_proto = "", executor_type = "", f = @same} : (tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @same(%x: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
  func.return %x : tensor<f32>
}
