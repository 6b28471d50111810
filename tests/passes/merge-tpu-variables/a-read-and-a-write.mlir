// RUN: opt % --pipeline merge-tpu-variables
//
// The program takes the handle, and loses the result that was assigned.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!key = tensor<3x!tf_type.string>
func.func @main(%h: !h {tf.device = "/device:TPU:0"}, %x: !t, %key: !key) {
  %v = "tf.ReadVariableOp"(%h) : (!h) -> !t
  %new = "tf_device.launch"() ({
    %r = "tf.TPUExecute"(%v, %key) : (!t, !key) -> !t
    tf_device.return %r : !t
  }) {device = "/device:TPU:0"} : () -> !t
  "tf.AssignVariableOp"(%h, %new) : (!h, !t) -> ()
  func.return
}
