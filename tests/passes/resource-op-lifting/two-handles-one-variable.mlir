// RUN: opt % --pipeline resource-op-lifting
//
// Lifted apart, the read would miss the write.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %again = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
    %y = "tf.ReadVariableOp"(%again) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
