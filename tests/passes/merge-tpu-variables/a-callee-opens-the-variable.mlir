// RUN: opt % --pipeline merge-tpu-variables
//
// The call takes no handle, and still writes between the read and the program.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!key = tensor<3x!tf_type.string>
func.func @main(%x: !t, %key: !key) {
  %h = "tf.VarHandleOp"() {device = "/device:TPU:0", container = "", shared_name = "w"} : () -> !h
  %v = "tf.ReadVariableOp"(%h) : (!h) -> !t
  func.call @set(%x) : (!t) -> ()
  %new = "tf_device.launch"() ({
    %r = "tf.TPUExecute"(%v, %key) : (!t, !key) -> !t
    tf_device.return %r : !t
  }) {device = "/device:TPU:0"} : () -> !t
  func.return
}
func.func private @set(%x: !t) {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> !h
  "tf.AssignVariableOp"(%h, %x) : (!h, !t) -> ()
  func.return
}
