// RUN: opt %
//
// Each way to write elements, and the values that a decimal cannot hold.
func.func @main() {
  "tf.Const"() {value = dense<[[1.0, -0.0], [1.0e-45, 0x7FC00001]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  "tf.Const"() {value = dense<"0x0100FFFF"> : tensor<2xi16>} : () -> tensor<2xi16>
  "tf.Const"() {value = dense<0xFC00> : tensor<3xf16>} : () -> tensor<3xf16>
  "tf.Const"() {value = dense<[(1.0, -2.5)]> : tensor<1xcomplex<f32>>} : () -> tensor<1xcomplex<f32>>
  "tf.Const"() {value = dense<[true, false]> : tensor<2xi1>} : () -> tensor<2xi1>
  "tf.Const"() {value = dense<[255, -1]> : tensor<2xi8>} : () -> tensor<2xi8>
  "tf.Const"() {value = dense<18446744073709551615> : tensor<ui64>} : () -> tensor<ui64>
  "tf.Const"() {value = dense<["a\"b\n", "\FF"]> : tensor<2x!tf_type.string>} : () -> tensor<2x!tf_type.string>
  "tf.Const"() {value = dense<> : tensor<0x2xf64>} : () -> tensor<0x2xf64>
  "tf.Const"() {value = dense<0.5> : tensor<1000000x1000000xbf16>} : () -> tensor<1000000x1000000xbf16>
  func.return
}
