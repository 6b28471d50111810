// RUN: opt % --pipeline resource-op-lifting
//
// `f` cannot tell that its arguments are one variable, but its caller shows it.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %y = "tf.StatefulPartitionedCall"(%v, %v, %x) {config = "", config_proto = "", executor_type = "", f = @f} : (!var, !var, !val) -> !val
  func.return %y : !val
}
func.func private @f(%a: !var, %b: !var, %x: !val) -> !val {
  %out = "tf_device.cluster"() ({
    "tf.AssignVariableOp"(%a, %x) : (!var, !val) -> ()
    %y = "tf.ReadVariableOp"(%b) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
