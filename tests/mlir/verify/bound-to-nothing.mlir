// FAIL: opt %
//
// TensorFlow's importer can leave a binding to a symbol that does not exist.
module attributes {tf_saved_model.semantics} {
  func.func @serve(%w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}) attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
}
