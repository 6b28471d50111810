// FAIL: opt % --pipeline promote-resources-to-args{functions=step}
//
// Its caller would go on passing a handle.
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%v: !var) {
  "tf.StatefulPartitionedCall"(%v) {config = "", config_proto = "", executor_type = "", f = @step} : (!var) -> ()
  func.return
}
func.func private @step(%v: !var) {
  func.return
}
