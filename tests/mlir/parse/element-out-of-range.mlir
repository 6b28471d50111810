// FAIL: opt %
//
// A number is never wrapped to fit.
func.func @main(%x: tensor<f32>) {
  %c = "tf.Const"() {value = dense<[1, 256]> : tensor<2xui8>} : () -> tensor<2xui8>
  func.return
}
