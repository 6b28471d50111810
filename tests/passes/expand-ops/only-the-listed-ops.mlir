// RUN: opt % --pipeline expand-ops{ops=Expm1}
// FAIL: opt % --pipeline expand-ops{ops=Relu}
//
// tf2onnx has Neg, and lacks Expm1. `Exp(x) - 1` would give 0 for every x below 1e-8.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %n = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %y = "tf.Expm1"(%n) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
