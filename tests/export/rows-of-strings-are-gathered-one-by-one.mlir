// RUN: export % --to onnx --portable -o -
//
// ONNX Runtime's Gather copies only the first string of a row.
func.func @main(%x: tensor<3x2x!tf_type.string>, %rows: tensor<?xi64>) -> tensor<?x2x!tf_type.string> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %y = "tf.GatherV2"(%x, %rows, %axis) : (tensor<3x2x!tf_type.string>, tensor<?xi64>, tensor<i32>) -> tensor<?x2x!tf_type.string> loc("pick")
  func.return %y : tensor<?x2x!tf_type.string>
}
