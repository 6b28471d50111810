// RUN: opt % --pipeline resource-op-lifting
//
// The loop carries the variable, and the side that does not write yields it unchanged.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%go: tensor<i1>, %x: !val) -> !val {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %out = "tf_device.cluster"() ({
    "tf.WhileRegion"() ({
      %now = "tf.ReadVariableOp"(%v) : (!var) -> !val
      %more = "tf.Less"(%now, %x) : (!val, !val) -> tensor<i1>
      "tf.Yield"(%more) : (tensor<i1>) -> ()
    }, {
      "tf.IfRegion"(%go) ({
        "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
        "tf.Yield"() : () -> ()
      }, {
        "tf.Yield"() : () -> ()
      }) {is_stateless = false} : (tensor<i1>) -> ()
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : () -> ()
    %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
    tf_device.return %y : !val
  }) : () -> !val
  func.return %out : !val
}
