// FAIL: opt %
//
// Even an immutable global arrives as a handle.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  func.func @serve(%w: tensor<f32> {tf_saved_model.bound_input = @w}) attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
}
