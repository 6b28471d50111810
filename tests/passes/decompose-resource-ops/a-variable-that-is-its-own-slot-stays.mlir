// RUN: opt % --pipeline decompose-resource-ops
//
// Both handles open "v". Apart, the second write would undo the first.
!handle = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: tensor<f32>) {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !handle
  %b = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !handle
  "tf.ResourceApplyMomentum"(%a, %b, %x, %x, %x) : (!handle, !handle, tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  func.return
}
