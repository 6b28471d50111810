// RUN: opt % --pipeline cse
//
// Each op keeps its state in its own constant.
!v = tensor<4xf32>
func.func @main(%x: !v) -> (!v,!v) {
%s1 = "tfl.pseudo_const"() {value = dense<0.0> : !v} : () -> !v
%s2 = "tfl.pseudo_const"() {value = dense<0.0> : !v} : () -> !v
%a = "tfl.svdf"(%x,%x,%x,%x,%s1) : (!v,!v,!v,!v,!v) -> !v
%b = "tfl.svdf"(%x,%x,%x,%x,%s2) : (!v,!v,!v,!v,!v) -> !v
return %a,%b : !v,!v }
