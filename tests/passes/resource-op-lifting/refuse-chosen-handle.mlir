// FAIL: opt % --pipeline resource-op-lifting
//
// Which variable is written would depend on the predicate.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%go: tensor<i1>, %v: !var, %w: !var) -> !val {
  %out = "tf_device.cluster"() ({
    %h = "tf.IfRegion"(%go) ({
      "tf.Yield"(%v) : (!var) -> ()
    }, {
      "tf.Yield"(%w) : (!var) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> !var
    %y = "tf.ReadVariableOp"(%h) : (!var) -> !val
    "tf.AssignVariableOp"(%h, %y) : (!var, !val) -> ()
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
