// FAIL: export % -o %out.onnx
//
// No other runtime would draw the numbers that the seed promises.
func.func @main(%x: tensor<2xf32>) -> (tensor<*xf32>) {
  %shape = "tf.Const"() {value = dense<[2]> : tensor<1xi32>} : () -> tensor<1xi32>
  %noise = "tf.RandomUniform"(%shape) {seed = 1 : i64, seed2 = 2 : i64} : (tensor<1xi32>) -> tensor<*xf32> loc("noise")
  %y = "tf.AddV2"(%x, %noise) : (tensor<2xf32>, tensor<*xf32>) -> tensor<*xf32> loc("y")
  func.return %y : tensor<*xf32>
}
