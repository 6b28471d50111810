// RUN: opt % --pipeline expand-ops{ops=Erfc}
// FAIL: opt % --pipeline expand-ops{ops=Relu}
//
// tf2onnx has Neg, and lacks the Erfc of GELU.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %n = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %y = "tf.Erfc"(%n) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
