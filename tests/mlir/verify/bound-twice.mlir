// FAIL: opt %
//
// Two arguments for one global would alias unseen.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  func.func @serve(%a: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}, %b: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}) attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
}
