// RUN: opt % --pipeline prune
//
// The write stays. The unused read and the function that nothing calls go.
func.func @main(%h: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  %unused = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  "tf.AssignVariableOp"(%h, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  func.return
}
func.func private @idle() {
  func.return
}
