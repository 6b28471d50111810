// RUN: opt % --pipeline drop-unseen-writes,remove-scaffolding,prune
//
// No result depends on "seed", so its write goes. The next call returns "last", so its write stays.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %seed, %c0 = tf_executor.island wraps "tf.VarHandleOp"() {container = "", shared_name = "seed"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    %last, %c1 = tf_executor.island wraps "tf.VarHandleOp"() {container = "", shared_name = "last"} : () -> tensor<!tf_type.resource<tensor<f32>>>
    %old, %c2 = tf_executor.island wraps "tf.ReadVariableOp"(%seed) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %new, %c3 = tf_executor.island wraps "tf.AddV2"(%old, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %c4 = tf_executor.island wraps "tf.AssignVariableOp"(%seed, %new) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %y, %c5 = tf_executor.island wraps "tf.ReadVariableOp"(%last) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %c6 = tf_executor.island(%c5) wraps "tf.AssignVariableOp"(%last, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    tf_executor.fetch %y, %c4, %c6 : tensor<f32>, !tf_executor.control, !tf_executor.control
  }
  func.return %y : tensor<f32>
}
