// FAIL: opt % --pipeline promote-var-handles-to-args
//
// One argument cannot have both types.
func.func @main() {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %b = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<i32>>>
  func.return
}
