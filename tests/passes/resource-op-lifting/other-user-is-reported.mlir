// RUN: opt % --pipeline resource-op-lifting
//
// The variable stays whole, since the update has not been decomposed.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    "tf.AssignAddVariableOp"(%v, %x) : (!var, !val) -> ()
    %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
