// RUN: opt % --pipeline copy-tpu-inputs-with-layout
//
// Each operand has a layout of its own.
!t = tensor<f32>
!any = tensor<!tf_type.resource>
!key = tensor<3x!tf_type.string>
!s = tensor<!tf_type.string>
func.func @main(%it: !any {tf.device = "/cpu:0"}) {
  %c:2 = "tf_device.launch"() ({
    %r:2 = "tf._TPUCompileMlir"() {metadata = "\0A\02\08\01\0A\02\08\01\20\01"} : () -> (!s, !key)
    tf_device.return %r#0, %r#1 : !s, !key
  }) {device = "/device:CPU:0"} : () -> (!s, !key)
  %x = "tf.IteratorGetNext"(%it) : (!any) -> !t
  %y = "tf_device.launch"() ({
    %r = "tf.TPUExecute"(%x, %x, %c#1) : (!t, !t, !key) -> !t
    tf_device.return %r : !t
  }) {device = "/device:TPU:0"} : () -> !t
  func.return
}
