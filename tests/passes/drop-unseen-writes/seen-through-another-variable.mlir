// RUN: opt % --pipeline drop-unseen-writes
//
// "a" reaches the result two calls later, by way of "b". Both writes stay.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %a, %c0 = tf_executor.island wraps "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    %b, %c1 = tf_executor.island wraps "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    %y, %c2 = tf_executor.island wraps "tf.ReadVariableOp"(%b) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %v, %c3 = tf_executor.island wraps "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %c4 = tf_executor.island(%c2) wraps "tf.AssignVariableOp"(%b, %v) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %c5 = tf_executor.island(%c3) wraps "tf.AssignVariableOp"(%a, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    tf_executor.fetch %y, %c4, %c5 : tensor<f32>, !tf_executor.control, !tf_executor.control
  }
  func.return %y : tensor<f32>
}
