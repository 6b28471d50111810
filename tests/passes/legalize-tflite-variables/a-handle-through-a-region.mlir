// RUN: opt % --pipeline tfl-legalize-variables-tf
//
// The body needs TensorFlow's own handle.
!v = tensor<4xf32>
!r = tensor<!tf_type.resource<tensor<4xf32>>>
func.func @main(%x: !v) -> !v {
%g = "tf.VarHandleOp"() {container="", shared_name="b"} : () -> !r
%w = "tfl.while"(%g) ({ ^bb0(%a: !r): %p = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
"tfl.yield"(%p) : (tensor<i1>) -> () }, { ^bb0(%a: !r): "tf.AssignAddVariableOp"(%a,%x) : (!r,!v) -> ()
"tfl.yield"(%a) : (!r) -> () }) : (!r) -> !r
%a = "tf.ReadVariableOp"(%g) : (!r) -> !v
return %a : !v }
