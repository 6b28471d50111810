// FAIL: opt % -o %out.mlir
//
// Lines count from the top of the file, and the first part's result is not written.
func.func @main() {
  func.return
}
// -----
func.func @main() {
  %h = "tf.VarHandleOp"() : () -> tensor<!tf_type.resource>
  func.return
}
