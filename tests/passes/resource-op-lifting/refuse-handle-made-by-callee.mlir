// FAIL: opt % --pipeline resource-op-lifting
//
// There is no handle before the cluster to read it by.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main() -> !val {
  %out = "tf_device.cluster"() ({
    %v = "tf.StatefulPartitionedCall"() {config = "", config_proto = "", executor_type = "", f = @open} : () -> !var
    %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
func.func private @open() -> !var {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  func.return %v : !var
}
