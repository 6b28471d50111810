// FAIL: opt % --pipeline freeze-global-tensors
//
// By default no global may survive.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
}
