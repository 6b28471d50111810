// RUN: opt % --pipeline unsequence,tensor-arrays-to-lists
//
// The function takes and returns a list where it had a flow, and its write may resize that.
func.func @main(%i: tensor<i32>, %x: tensor<3xf32>) -> tensor<3xf32> {
  %size = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %handle, %flow = "tf.TensorArrayV3"(%size) {dtype = f32, dynamic_size = true} : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>) loc("array")
  %written = "tf.StatefulPartitionedCall"(%handle, %i, %x, %flow) {f = @put} : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<3xf32>, tensor<f32>) -> tensor<f32> loc("call")
  %y = "tf.TensorArrayReadV3"(%handle, %i, %written) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<3xf32> loc("read")
  func.return %y : tensor<3xf32>
}
func.func private @put(%handle: tensor<2x!tf_type.resource>, %i: tensor<i32>, %x: tensor<3xf32>, %flow: tensor<f32>) -> tensor<f32> {
  %written = "tf.TensorArrayWriteV3"(%handle, %i, %x, %flow) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<3xf32>, tensor<f32>) -> tensor<f32> loc("write")
  func.return %written : tensor<f32>
}
