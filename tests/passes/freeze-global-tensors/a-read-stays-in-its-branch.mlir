// RUN: opt % --pipeline freeze-global-tensors
//
// The handle becomes the constant. Were the read to, the Merge would always have both inputs.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<f32>, value = dense<2.0> : tensor<f32>} : () -> ()
  func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = ["p"]}, %x: tensor<f32> {tf_saved_model.index_path = ["x"]}, %w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %y = tf_executor.graph {
      %wf, %wt, %c0 = tf_executor.Switch %w, %p : (tensor<!tf_type.resource<tensor<f32>>>, tensor<i1>) -> (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>, !tf_executor.control)
      %xf, %xt, %c1 = tf_executor.Switch %x, %p : (tensor<f32>, tensor<i1>) -> (tensor<f32>, tensor<f32>, !tf_executor.control)
      %v, %c2 = tf_executor.island wraps "tf.ReadVariableOp"(%wt) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
      %m, %i, %c3 = tf_executor.Merge %xf, %v : tensor<f32>
      tf_executor.fetch %m : tensor<f32>
    }
    func.return %y : tensor<f32>
  }
}
