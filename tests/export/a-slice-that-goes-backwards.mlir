// RUN: export % --to onnx --portable -o -
//
// x[5:0:-2] of seven elements is 5, 3 and 1: from the second of the reversed, two apart.
func.func @main(%x: tensor<7xf32>) -> tensor<3xf32> {
  %begin = "tf.Const"() {value = dense<[5]> : tensor<1xi32>} : () -> tensor<1xi32>
  %end = "tf.Const"() {value = dense<[0]> : tensor<1xi32>} : () -> tensor<1xi32>
  %step = "tf.Const"() {value = dense<[-2]> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "tf.StridedSlice"(%x, %begin, %end, %step) : (tensor<7xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<3xf32> loc("y")
  func.return %y : tensor<3xf32>
}
