// RUN: opt % --pipeline tf-tpu-merge-variables-with-execute
//
// The program's key is no argument of the program.
!v = tensor<4xf32>
!k = tensor<3x!tf_type.string>
func.func @main(%h: tensor<!tf_type.resource<!k>> {tf.device="/job:w/device:TPU:0"}, %x: !v) -> !v {
%k = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<!k>>) -> !k
%e = "tf_device.launch"() ({
 %z = "tf.TPUExecute"(%x,%k) : (!v,!k) -> !v
 tf_device.return %z : !v
}) {device = "/job:w/device:TPU:0"} : () -> !v
return %e : !v }
