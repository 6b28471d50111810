// FAIL: opt % --pipeline reformat-tpu-variables
//
// The variable is the second argument, and the metadata has one.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!key = tensor<3x!tf_type.string>
!s = tensor<!tf_type.string>
!b = tensor<i1>
func.func @main(%p: !b, %w0: !h, %w1: !h, %x: !t) {
  "tf.WhileRegion"() ({
    "tf.Yield"(%p) : (!b) -> ()
  }, {
    %c:2 = "tf_device.launch"() ({
      %r:2 = "tf._TPUCompileMlir"() {metadata = "\0A\02\08\01\20\01"} : () -> (!s, !key)
      tf_device.return %r#0, %r#1 : !s, !key
    }) {device = "/device:CPU:0"} : () -> (!s, !key)
    tf_device.replicate([%w0, %w1] as %w: !h, %x as %shared: !t) {n = 2 : i32, devices = {TPU_REPLICATED_CORE_0 = ["/device:TPU:0", "/device:TPU:1"]}, _mirrored_variable_indices = [0]} {
      "tf_device.launch"() ({
        "tf.TPUExecuteAndUpdateVariables"(%shared, %w, %c#1) {device_var_reads_indices = [1], device_var_updates_indices = [-1]} : (!t, !h, !key) -> ()
        tf_device.return
      }) {device = "TPU_REPLICATED_CORE_0"} : () -> ()
    }
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : () -> ()
  func.return
}
