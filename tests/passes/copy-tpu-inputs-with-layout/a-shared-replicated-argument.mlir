// RUN: opt % --pipeline tf-tpu-dynamic-layout-pass
//
// A copy for one core would reach the other users too.
!v = tensor<4xf32>
!u = tensor<!tf_type.resource>
!k = tensor<3x!tf_type.string>
!s = tensor<!tf_type.string>
func.func @main(%it: !u {tf.device="/device:CPU:0"}) {
%c:3 = "tf_device.launch"() ({
 %y:3 = "tf._TPUCompileMlir"() {mlir_module = "p", metadata = "\0A\06\08\01\18\01\22\00\18\02\20\02"} : () -> (!s, !k, !k)
 tf_device.return %y#0, %y#1, %y#2 : !s, !k, !k
}) {device = "/device:CPU:0"} : () -> (!s, !k, !k)
%b:2 = "tf.IteratorGetNext"(%it) : (!u) -> (!v,!v)
%o:4 = tf_device.replicate([%b#0, %b#1] as %a: !v) {n = 2 : i32, devices = {TPU_REPLICATED_CORE_0 = ["/device:TPU:0", "/device:TPU:1"], TPU_REPLICATED_CORE_1 = ["/device:TPU:2", "/device:TPU:3"]}} {
%n = "tf.Neg"(%a) : (!v) -> !v
%e = "tf_device.launch"() ({
 %z = "tf.TPUExecute"(%a,%c#1) : (!v,!k) -> !v
 tf_device.return %z : !v
}) {device = "TPU_REPLICATED_CORE_0"} : () -> !v
%f = "tf_device.launch"() ({
 %z = "tf.TPUExecute"(%a,%c#2) : (!v,!k) -> !v
 tf_device.return %z : !v
}) {device = "TPU_REPLICATED_CORE_1"} : () -> !v
tf_device.return %n, %f : !v, !v }
return }
