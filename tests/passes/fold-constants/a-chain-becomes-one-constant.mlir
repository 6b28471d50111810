// RUN: opt % --pipeline fold-constants
//
// The constants that only the chain used go with it.
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %b = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %cast = "tf.Cast"(%a) : (tensor<2xi32>) -> tensor<2xf32>
  %half = "tf.Mul"(%cast, %b) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %y = "tf.AddV2"(%x, %half) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
