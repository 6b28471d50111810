// RUN: opt % --pipeline freeze-global-tensors{allow-mutable-tensors=true}
//
// With the option it simply stays.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "w", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}, %w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}) attributes {tf_saved_model.exported_names = ["serve"]} {
    "tf.AssignVariableOp"(%w, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    func.return
  }
}
