// FAIL: opt % --pipeline break-up-islands
//
// There are no islands to break up.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%h: !h, %x: !t) {
  "tf.AssignVariableOp"(%h, %x) : (!h, !t) -> ()
  func.return
}
