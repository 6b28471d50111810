// RUN: opt % --pipeline unsequence
//
// A caller may pass one handle twice, so the read waits for the write.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%a: !var, %b: !var, %x: !val) -> !val {
  "tf.AssignVariableOp"(%a, %x) : (!var, !val) -> ()
  %y = "tf.ReadVariableOp"(%b) : (!var) -> !val
  func.return %y : !val
}
