// FAIL: opt %
//
// The lists must have the lengths that the type says.
func.func @main(%x: tensor<f32>) {
  %c = "tf.Const"() {value = dense<[[1, 2], [3]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  func.return
}
