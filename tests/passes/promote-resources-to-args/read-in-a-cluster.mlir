// RUN: opt % --pipeline promote-resources-to-args
//
// The cluster uses the argument.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main() -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
