// FAIL: opt %
//
// The caret is under the use.
func.func @main(%x: tensor<f32>) {
  %y = "tf.Neg"(%z) : (tensor<f32>) -> tensor<f32>
  func.return
}
