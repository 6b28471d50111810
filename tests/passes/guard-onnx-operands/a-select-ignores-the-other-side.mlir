// RUN: opt % --pipeline guard-onnx-operands
//
// tf2onnx would compute `c * a + !c * b`, which is NaN wherever either side is.
func.func @main(%c: tensor<2xi1>, %a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %y = "tf.SelectV2"(%c, %a, %b) : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
