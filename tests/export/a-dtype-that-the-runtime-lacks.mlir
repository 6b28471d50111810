// FAIL: export % -o %out.onnx
func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = "tf.Erf"(%x) : (tensor<2xf64>) -> tensor<2xf64> loc("y")
  func.return %y : tensor<2xf64>
}
