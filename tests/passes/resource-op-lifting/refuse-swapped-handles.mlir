// FAIL: opt % --pipeline resource-op-lifting
//
// Which variable a position holds would depend on the round.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%v: !var, %w: !var) -> !val {
  %out = "tf_device.cluster"() ({
    %r:2 = "tf.While"(%v, %w) {body = @body, cond = @cond, is_stateless = false} : (!var, !var) -> (!var, !var)
    %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
func.func private @cond(%v: !var, %w: !var) -> !val {
  %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
  func.return %y : !val
}
func.func private @body(%v: !var, %w: !var) -> (!var, !var) {
  func.return %w, %v : !var, !var
}
