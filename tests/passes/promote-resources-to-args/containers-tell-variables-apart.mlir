// RUN: opt % --pipeline promote-resources-to-args
//
// Taken for one variable, the read would give `%x`.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %b = "tf.VarHandleOp"() {container = "other", shared_name = "v"} : () -> !var
  "tf.AssignVariableOp"(%a, %x) : (!var, !val) -> ()
  %y = "tf.ReadVariableOp"(%b) : (!var) -> !val
  func.return %y : !val
}
