// FAIL: opt %
//
// A handle's dtype and shape come from its subtype, so without one it cannot be exported.
func.func @main() {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource>
  func.return
}
