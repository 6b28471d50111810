// RUN: opt % --pipeline merge-tpu-variables
//
// The regions run side by side, so neither may update what the other reads.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!key = tensor<3x!tf_type.string>
func.func @main(%h: !h {tf.device = "/device:COMPOSITE:0"}, %key: !key) {
  %v = "tf.ReadVariableOp"(%h) : (!h) -> !t
  %p:2 = "tf_device.parallel_execute"() ({
    %new = "tf_device.launch"() ({
      %r = "tf.TPUExecute"(%v, %key) : (!t, !key) -> !t
      tf_device.return %r : !t
    }) {device = "/device:TPU:0"} : () -> !t
    tf_device.return %new : !t
  }, {
    %new = "tf_device.launch"() ({
      %r = "tf.TPUExecute"(%v, %key) : (!t, !key) -> !t
      tf_device.return %r : !t
    }) {device = "/device:TPU:1"} : () -> !t
    tf_device.return %new : !t
  }) : () -> (!t, !t)
  "tf.AssignVariableOp"(%h, %p#1) : (!h, !t) -> ()
  func.return
}
