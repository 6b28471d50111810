// FAIL: opt %
//
// The caller's arguments come first, so that binding changes no position.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  func.func @serve(%w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}, %x: tensor<f32> {tf_saved_model.index_path = ["x"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
}
