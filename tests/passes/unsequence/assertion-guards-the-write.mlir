// RUN: opt % --pipeline unsequence
//
// A failed assertion must leave the variable as it was.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%ok: tensor<i1>, %v: !var, %x: !val) {
  "tf.Assert"(%ok, %x) : (tensor<i1>, !val) -> ()
  "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
  func.return
}
