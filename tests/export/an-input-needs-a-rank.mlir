// FAIL: export % -o %out.onnx
// RUN: export % --input-shape x=?,3 --to onnx --portable -o -
// FAIL: export % -o %out.pb
func.func @main(%x: tensor<*xf32>) -> tensor<*xf32> attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %y = "tf.Tanh"(%x) : (tensor<*xf32>) -> tensor<*xf32> loc("y")
  func.return %y : tensor<*xf32>
}
