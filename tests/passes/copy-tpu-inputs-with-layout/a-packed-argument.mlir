// RUN: opt % --pipeline tf-tpu-dynamic-layout-pass
//
// One copy cannot lie on the device of each replica.
!v = tensor<4xf32>
!u = tensor<!tf_type.resource>
!k = tensor<3x!tf_type.string>
!s = tensor<!tf_type.string>
func.func @main(%it: !u {tf.device="/device:CPU:0"}) {
%c:2 = "tf_device.launch"() ({
 %y:2 = "tf._TPUCompileMlir"() {mlir_module = "p", metadata = "\0A\04\08\01\18\01\0A\04\08\01\18\01\18\02\20\01"} : () -> (!s, !k)
 tf_device.return %y#0, %y#1 : !s, !k
}) {device = "/device:CPU:0"} : () -> (!s, !k)
%b:2 = "tf.IteratorGetNext"(%it) : (!u) -> (!v,!v)
%o:2 = tf_device.replicate(%b#0 as %a: !v) {n = 2 : i32, devices = {TPU_REPLICATED_CORE_0 = ["/device:TPU:0", "/device:TPU:1"]}} {
%e = "tf_device.launch"() ({
 %z = "tf.TPUExecute"(%a,%c#1) : (!v,!k) -> !v
 tf_device.return %z : !v
}) {device = "TPU_REPLICATED_CORE_0"} : () -> !v
tf_device.return %e : !v }
return }
