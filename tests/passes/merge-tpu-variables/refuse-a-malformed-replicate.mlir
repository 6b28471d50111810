// FAIL: opt % --pipeline merge-tpu-variables
//
// Three replicas have two values.
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%h: !h) {
  tf_device.replicate([%h, %h] as %each: !h) {n = 3 : i32} {
  }
  func.return
}
