// RUN: export % --to onnx --portable -o -
//
// A dense layer on a sequence is saved with its rows joined and split again.
func.func @main(%x: tensor<2x5x3xf32>) -> (tensor<*xf32>) {
  %rows = "tf.Const"() {value = dense<[10, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %back = "tf.Const"() {value = dense<[2, 5, 4]> : tensor<3xi32>} : () -> tensor<3xi32>
  %w = "tf.Const"() {value = dense<0.5> : tensor<3x4xf32>} : () -> tensor<3x4xf32>
  %flat = "tf.Reshape"(%x, %rows) : (tensor<2x5x3xf32>, tensor<2xi32>) -> tensor<*xf32> loc("flat")
  %product = "tf.MatMul"(%flat, %w) : (tensor<*xf32>, tensor<3x4xf32>) -> tensor<*xf32> loc("product")
  %y = "tf.Reshape"(%product, %back) : (tensor<*xf32>, tensor<3xi32>) -> tensor<*xf32> loc("y")
  func.return %y : tensor<*xf32>
}
