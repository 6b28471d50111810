// RUN: opt % --pipeline expand-ops
//
// tf2onnx rounds towards zero, which makes -1 // 2 into 0.
func.func @main(%a: tensor<2xi32>, %b: tensor<2xi32>) -> tensor<2xi32> {
  %y = "tf.FloorDiv"(%a, %b) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  func.return %y : tensor<2xi32>
}
