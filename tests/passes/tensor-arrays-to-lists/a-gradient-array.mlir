// FAIL: opt % --pipeline unsequence,tensor-arrays-to-lists
//
// A gradient array adds up its writes, and is found by name at run time.
func.func @main(%i: tensor<i32>) -> tensor<3xf32> {
  %size = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %handle, %flow = "tf.TensorArrayV3"(%size) {dtype = f32} : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>) loc("array")
  %other, %after = "tf.TensorArrayGradV3"(%handle, %flow) {source = "g"} : (tensor<2x!tf_type.resource>, tensor<f32>) -> (tensor<2x!tf_type.resource>, tensor<f32>) loc("grad")
  %y = "tf.TensorArrayReadV3"(%other, %i, %after) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<3xf32> loc("read")
  func.return %y : tensor<3xf32>
}
