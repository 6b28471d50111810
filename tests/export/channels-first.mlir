// RUN: export % --channels-first x,y --to onnx --portable -o -
// FAIL: export % --channels-first z -o %out.onnx
//
// Both transposes cancel.
func.func @main(%x: tensor<1x4x4x3xf32>) -> tensor<1x2x2x3xf32> attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %y = "tf.MaxPool"(%x) {ksize = [1, 2, 2, 1], strides = [1, 2, 2, 1], padding = "VALID"} : (tensor<1x4x4x3xf32>) -> tensor<1x2x2x3xf32> loc("y")
  func.return %y : tensor<1x2x2x3xf32>
}
