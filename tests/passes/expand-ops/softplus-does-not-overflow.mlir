// RUN: opt % --pipeline expand-ops{ops=Softplus}
//
// `Log(1 + Exp(x))` is infinite from 89 on, and zero below -17.
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "tf.Softplus"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
