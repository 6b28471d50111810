// RUN: opt % --pipeline inline,remove-scaffolding,prune
//
// A partitioned call does not run a write that control_ret leaves out.
func.func @main(%h: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %old, %c0 = tf_executor.island wraps "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %y, %c1 = tf_executor.island(%c0) wraps "tf.StatefulPartitionedCall"(%h, %x) {config = "", config_proto = "", executor_type = "", f = @store} : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y : tensor<f32>
  }
  func.return %y : tensor<f32>
}
func.func private @store(%h: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %written = tf_executor.island wraps "tf.AssignVariableOp"(%h, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    tf_executor.fetch %x : tensor<f32>
  }
  func.return %y : tensor<f32>
}
