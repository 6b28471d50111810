// FAIL: opt %
//
// Only an exported name makes a function reachable from outside.
module attributes {tf_saved_model.semantics} {
  func.func @helper() {
    func.return
  }
}
