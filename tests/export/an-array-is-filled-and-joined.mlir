// RUN: export % --to onnx --portable -o -
//
// Rows that are scattered in order are the list itself, and so all that is left is a reshape.
func.func @main(%x: tensor<2x3xf32>) -> tensor<*xf32> {
  %size = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %handle, %flow = "tf.TensorArrayV3"(%size) {dtype = f32} : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>) loc("array")
  %rows = "tf.Const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %full = "tf.TensorArrayScatterV3"(%handle, %rows, %x, %flow) : (tensor<2x!tf_type.resource>, tensor<2xi32>, tensor<2x3xf32>, tensor<f32>) -> tensor<f32> loc("scatter")
  %y, %lengths = "tf.TensorArrayConcatV3"(%handle, %full) : (tensor<2x!tf_type.resource>, tensor<f32>) -> (tensor<*xf32>, tensor<?xi64>) loc("y")
  func.return %y : tensor<*xf32>
}
