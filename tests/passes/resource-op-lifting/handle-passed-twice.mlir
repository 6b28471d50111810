// RUN: opt % --pipeline resource-op-lifting
//
// The callee gets one value for both arguments, so its read sees its write.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    %y = "tf.StatefulPartitionedCall"(%v, %v, %x) {config = "", config_proto = "", executor_type = "", f = @f} : (!var, !var, !val) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
func.func private @f(%a: !var, %b: !var, %x: !val) -> !val {
  "tf.AssignVariableOp"(%a, %x) : (!var, !val) -> ()
  %y = "tf.ReadVariableOp"(%b) : (!var) -> !val
  func.return %y : !val
}
