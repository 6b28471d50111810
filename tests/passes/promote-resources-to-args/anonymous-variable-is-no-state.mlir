// RUN: opt % --pipeline promote-resources-to-args
//
// It is made afresh on each call, so nothing goes in or out.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"} : () -> !var
  "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
  %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
  func.return %y : !val
}
