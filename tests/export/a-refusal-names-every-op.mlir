// FAIL: export % -o %out.onnx
//
// One has no rule, one comes after that, and one has an attribute that its rule does not read.
func.func @main(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf16>) {
  %a = "tf.Cholesky"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("factor")
  %b = "tf.MatrixInverse"(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("inverse")
  %c = "tf.Cast"(%x) {Truncate = true} : (tensor<2x2xf32>) -> tensor<2x2xf16> loc("narrow")
  func.return %b, %c : tensor<2x2xf32>, tensor<2x2xf16>
}
