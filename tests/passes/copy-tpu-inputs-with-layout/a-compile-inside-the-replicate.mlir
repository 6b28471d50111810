// RUN: opt % --pipeline copy-tpu-inputs-with-layout
//
// The copies would go before the replicate, where there is no layout yet.
!t = tensor<f32>
!any = tensor<!tf_type.resource>
!key = tensor<3x!tf_type.string>
!s = tensor<!tf_type.string>
func.func @main(%it: !any {tf.device = "/cpu:0"}) {
  %x = "tf.IteratorGetNext"(%it) : (!any) -> !t
  tf_device.replicate([%x, %x] as %each: !t) {n = 2 : i32, devices = {TPU_REPLICATED_CORE_0 = ["/device:TPU:0", "/device:TPU:1"]}} {
    %c:2 = "tf_device.launch"() ({
      %r:2 = "tf._TPUCompileMlir"() {metadata = "\0A\02\08\01\0A\02\08\01\20\01"} : () -> (!s, !key)
      tf_device.return %r#0, %r#1 : !s, !key
    }) {device = "/device:CPU:0"} : () -> (!s, !key)
    %y = "tf_device.launch"() ({
      %r = "tf.TPUExecute"(%each, %c#1) : (!t, !key) -> !t
      tf_device.return %r : !t
    }) {device = "TPU_REPLICATED_CORE_0"} : () -> !t
  }
  func.return
}
