// RUN: opt % --pipeline legalize-tflite-variables
//
// TensorFlow Lite would take all anonymous variables for one.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !t) {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"} : () -> !h
  "tf.AssignVariableOp"(%h, %x) : (!h, !t) -> ()
  func.return
}
