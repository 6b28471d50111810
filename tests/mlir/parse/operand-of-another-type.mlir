// FAIL: opt %
//
// A use must state the very type that its value has.
func.func @main(%x: tensor<f32>) {
  %y = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}
