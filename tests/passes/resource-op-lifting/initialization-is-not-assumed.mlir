// RUN: opt % --pipeline resource-op-lifting
//
// Only the variable that is marked is known to hold a value.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main() -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %marked = "tf.VarHandleOp"() {container = "", shared_name = "marked", _is_initialized = true} : () -> !var
  %out = "tf_device.cluster"() ({
    %known = "tf.VarIsInitializedOp"(%marked) : (!var) -> tensor<i1>
    %open = "tf.VarIsInitializedOp"(%v) : (!var) -> tensor<i1>
    %y = "tf.Custom"(%known, %open) : (tensor<i1>, tensor<i1>) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
