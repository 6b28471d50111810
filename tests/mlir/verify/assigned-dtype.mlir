// FAIL: opt %
//
// TensorFlow's verifier lets this pass, and its runtime then fails.
func.func @main(%h: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<i32>) {
  "tf.AssignVariableOp"(%h, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<i32>) -> ()
  func.return
}
