// FAIL: opt %
//
// Passes change an exported function's bound inputs without looking for callers.
module attributes {tf_saved_model.semantics} {
  func.func @a() attributes {tf_saved_model.exported_names = ["a"]} {
    func.return
  }
  func.func @b() attributes {tf_saved_model.exported_names = ["b"]} {
    func.call @a() : () -> ()
    func.return
  }
}
