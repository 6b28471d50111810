// FAIL: opt % --pipeline resource-op-lifting
//
// Each copy of the callee would need another.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main() -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    %y = "tf.StatefulPartitionedCall"(%v) {config = "", config_proto = "", executor_type = "", f = @f} : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
func.func private @f(%v: !var) -> !val {
  %y = "tf.StatefulPartitionedCall"(%v) {config = "", config_proto = "", executor_type = "", f = @f} : (!var) -> !val
  func.return %y : !val
}
