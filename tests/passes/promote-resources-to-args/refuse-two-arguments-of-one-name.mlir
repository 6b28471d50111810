// FAIL: opt % --pipeline promote-resources-to-args
//
// They could be given different values.
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%a: !var {tf.resource_name = "v"}, %b: !var {tf.resource_name = "v"}) {
  func.return
}
