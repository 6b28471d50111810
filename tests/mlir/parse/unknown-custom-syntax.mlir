// FAIL: opt %
//
// Only its dialect knows where an op in custom syntax ends.
func.func @main(%x: tensor<f32>) {
  %y = stablehlo.transpose %x, dims = [] : tensor<f32>
  func.return
}
