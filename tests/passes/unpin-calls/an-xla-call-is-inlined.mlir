// RUN: opt % --pipeline unpin-calls,inline,prune
//
// Keras compiles a grouped convolution with XLA, which no other runtime has.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "tf.PartitionedCall"(%x) {_XlaMustCompile = true, f = @compiled} : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
func.func private @compiled(%x: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
  %y = "tf.Relu"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
