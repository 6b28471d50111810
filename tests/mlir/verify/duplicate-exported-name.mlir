// FAIL: opt %
//
// A caller could not tell which of the two it gets.
module attributes {tf_saved_model.semantics} {
  func.func @a() attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
  func.func @b() attributes {tf_saved_model.exported_names = ["serve"]} {
    func.return
  }
}
