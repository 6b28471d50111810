// RUN: opt % --pipeline optimize-global-tensors
//
// One function copies between its arguments, so only "to" is written. "idle" is unused and goes.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "from", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "to", type = tensor<f32>, value = dense<2.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "idle", type = tensor<f32>, value = dense<3.0> : tensor<f32>} : () -> ()
  func.func @serve(%a: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @from}, %b: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @to}, %c: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @idle}) attributes {tf_saved_model.exported_names = ["serve"]} {
    "tf.StatefulPartitionedCall"(%a, %b) {config = "", config_proto = "", executor_type = "", f = @copy} : (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) -> ()
    func.return
  }
  func.func private @copy(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>) {
    %v = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    "tf.AssignVariableOp"(%b, %v) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    func.return
  }
}
