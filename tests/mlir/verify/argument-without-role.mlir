// FAIL: opt %
//
// Nothing says who supplies this argument.
module attributes {tf_saved_model.semantics} {
  func.func @serve(%x: tensor<f32>) attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
}
