// RUN: opt % --pipeline tf-tpu-merge-variables-with-execute
//
// Drawing an element changes the variable after it was read.
!v = tensor<4xf32>
!r = tensor<!tf_type.resource<tensor<4xf32>>>
!u = tensor<!tf_type.resource>
!k = tensor<3x!tf_type.string>
!d = tensor<!tf_type.variant>
func.func private @f(%x: !v, %h: !r) -> !v { "tf.AssignAddVariableOp"(%h,%x) : (!r,!v) -> ()
return %x : !v }
func.func @main(%d: !d, %k: !k, %it: !u) -> !v {
%g = "tf.VarHandleOp"() {container="", shared_name="b", device="/job:w/device:TPU:0"} : () -> !r
%m = "tf.MapDataset"(%d,%g) {f = @f, output_shapes = [#tf_type.shape<4>], output_types = [f32]} : (!d,!r) -> !d
"tf.MakeIterator"(%m,%it) : (!d,!u) -> ()
%a = "tf.ReadVariableOp"(%g) : (!r) -> !v
%n = "tf.IteratorGetNext"(%it) : (!u) -> !v
%e = "tf_device.launch"() ({
 %z = "tf.TPUExecute"(%a,%n,%k) : (!v,!v,!k) -> !v
 tf_device.return %z : !v
}) {device = "/job:w/device:TPU:0"} : () -> !v
return %e : !v }
