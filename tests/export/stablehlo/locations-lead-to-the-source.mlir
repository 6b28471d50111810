// RUN: export % --to stablehlo -o -
//
// Broadcasts are explicit, and a weight is hexadecimal.
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0, 3.0]]> : tensor<1x3xf32>} : () -> tensor<1x3xf32> loc("w")
  %y = "tf.Mul"(%x, %w) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32> loc("scale"(callsite("layer.py":7:1 at "model.py":20:5)))
  func.return %y : tensor<2x3xf32>
}
