// RUN: opt % --pipeline expand-ops
//
// The exponent 2i has the modulus 2, but the power is no square.
func.func @main(%x: tensor<complex<f32>>) -> tensor<complex<f32>> {
  %exponent = "tf.Const"() {value = dense<(0.0, 2.0)> : tensor<complex<f32>>} : () -> tensor<complex<f32>>
  %y = "tf.Pow"(%x, %exponent) : (tensor<complex<f32>>, tensor<complex<f32>>) -> tensor<complex<f32>>
  func.return %y : tensor<complex<f32>>
}
