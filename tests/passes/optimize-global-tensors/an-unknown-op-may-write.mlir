// RUN: opt % --pipeline optimize-global-tensors
//
// Nothing says what this op does with the handle, so the global stays mutable.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "w", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  func.func @serve(%w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}) attributes {tf_saved_model.exported_names = ["serve"]} {
    "tf.Mystery"(%w) : (tensor<!tf_type.resource<tensor<f32>>>) -> ()
    func.return
  }
}
