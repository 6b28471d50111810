// RUN: opt % --pipeline tfl-legalize-variables-tf
//
// The empty container is localhost.
!v = tensor<4xf32>
!r = tensor<!tf_type.resource<tensor<4xf32>>>
!q = tensor<4x!quant.uniform<i8:f32, 0.5:1>>
func.func @main(%x: !q) -> !v {
%h = "tfl.var_handle"() {container="", shared_name="a"} : () -> !r
%g = "tf.VarHandleOp"() {container="localhost", shared_name="b"} : () -> !r
%k = "tf.VarHandleOp"() {container="", shared_name="b"} : () -> !r
%d = "tfl.dequantize"(%x) : (!q) -> !v
"tf.AssignVariableOp"(%g,%d) : (!r,!v) -> ()
%a = "tf.ReadVariableOp"(%k) : (!r) -> !v
return %a : !v }
