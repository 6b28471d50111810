// FAIL: opt %
func.func @main(%q: tensor<!quant.uniform<i8:f32, 0.5:1>>) {
  %y = "tfl.dequantize"(%q) : (tensor<!quant.uniform<i8:f32, 0.5>>) -> tensor<f32>
  func.return
}
