// FAIL: opt % --pipeline promote-resources-to-args
//
// The callee's read would miss the write.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
  %y = "tf.StatefulPartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @peek} : () -> !val
  func.return %y : !val
}
func.func private @peek() -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
  func.return %y : !val
}
