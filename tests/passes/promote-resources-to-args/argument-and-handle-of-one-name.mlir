// RUN: opt % --pipeline promote-resources-to-args
//
// The argument says which variable it is, so the read sees the write.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%given: !var {tf.resource_name = "v"}, %x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
  %y = "tf.ReadVariableOp"(%given) : (!var) -> !val
  func.return %y : !val
}
