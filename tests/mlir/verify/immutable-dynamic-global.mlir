// FAIL: opt %
//
// A value that never changes has one shape.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<?xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
}
