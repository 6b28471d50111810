// RUN: opt % --pipeline resource-op-lifting
//
// The inner read gets the value written before it.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    %old = "tf.ReadVariableOp"(%v) : (!var) -> !val
    %new = "tf.Neg"(%old) : (!val) -> !val
    "tf.AssignVariableOp"(%v, %new) : (!var, !val) -> ()
    %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
