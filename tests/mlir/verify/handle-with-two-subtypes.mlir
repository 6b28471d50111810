// FAIL: opt %
//
// With two subtypes, neither can give the handle's dtype.
func.func @main() {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>, tensor<i32>>>
  func.return
}
