// RUN: opt % --pipeline merge-tpu-variables
//
// The write may not happen, so only the read merges.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!key = tensor<3x!tf_type.string>
!b = tensor<i1>
func.func @main(%h: !h {tf.device = "/device:TPU:0"}, %p: !b, %key: !key) {
  %v = "tf.ReadVariableOp"(%h) : (!h) -> !t
  %new = "tf_device.launch"() ({
    %r = "tf.TPUExecute"(%v, %key) : (!t, !key) -> !t
    tf_device.return %r : !t
  }) {device = "/device:TPU:0"} : () -> !t
  "tf.IfRegion"(%p) ({
    "tf.AssignVariableOp"(%h, %new) : (!h, !t) -> ()
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (!b) -> ()
  func.return
}
