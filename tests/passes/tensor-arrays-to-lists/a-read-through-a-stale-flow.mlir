// FAIL: opt % --pipeline unsequence,tensor-arrays-to-lists
//
// A control edge puts the read after the write, so it sees an item that its flow has not been given.
func.func @main(%i: tensor<i32>, %x: tensor<3xf32>) -> tensor<3xf32> {
  %size = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %handle, %flow = "tf.TensorArrayV3"(%size) {dtype = f32} : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>) loc("array")
  %written = "tf.TensorArrayWriteV3"(%handle, %i, %x, %flow) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<3xf32>, tensor<f32>) -> tensor<f32> loc("write")
  %y = "tf.TensorArrayReadV3"(%handle, %i, %flow) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<3xf32> loc("read")
  func.return %y : tensor<3xf32>
}
