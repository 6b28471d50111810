// RUN: opt % --pipeline merge-duplicates
//
// Operands commute, and a splat equals its elements.
func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x1xf32>, tensor<1x1xf32>) {
  %a = "tf.Const"() {value = dense<3.0> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %b = "tf.Const"() {value = dense<[[3.0], [3.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %p = "tf.MatMul"(%x, %a) : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  %q = "tf.MatMul"(%x, %b) : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  %e = stablehlo.exponential %p : tensor<1x1xf32>
  %f = stablehlo.exponential %q : tensor<1x1xf32>
  %y = "tf.Mul"(%p, %e) : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
  %z = "tf.Mul"(%f, %q) : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
  func.return %y, %z : tensor<1x1xf32>, tensor<1x1xf32>
}
