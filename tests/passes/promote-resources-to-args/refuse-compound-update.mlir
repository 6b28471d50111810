// FAIL: opt % --pipeline promote-resources-to-args
//
// Only a plain read or write can be replaced by a value.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%v: !var, %x: !val) {
  "tf.AssignAddVariableOp"(%v, %x) : (!var, !val) -> ()
  func.return
}
