// RUN: opt % --pipeline promote-resources-to-args
//
// The write through the returned handle is a write to the argument.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%v: !var, %x: !val) -> !val {
  %same = "tf.StatefulPartitionedCall"(%v) {config = "", config_proto = "", executor_type = "", f = @pass} : (!var) -> !var
  "tf.AssignVariableOp"(%same, %x) : (!var, !val) -> ()
  %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
  func.return %y : !val
}
func.func private @pass(%v: !var) -> !var {
  func.return %v : !var
}
