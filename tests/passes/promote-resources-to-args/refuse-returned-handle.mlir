// FAIL: opt % --pipeline promote-resources-to-args
//
// The caller could go on using it.
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%v: !var) -> !var {
  func.return %v : !var
}
