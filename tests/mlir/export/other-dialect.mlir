// FAIL: convert % -o %out.pb
//
// TensorFlow could not load a graph with this op.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "mhlo.abs"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
