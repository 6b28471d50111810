// RUN: opt % --pipeline quantize-tflite-variables
//
// The callee would still read floats.
!t = tensor<f32>
!any = tensor<!tf_type.resource>
!q = tensor<!quant.uniform<i8:f32, 0.5:1>>
func.func @main() -> !q {
  %h = "tfl.var_handle"() {container = "", shared_name = "v"} : () -> !any
  %v = "tfl.read_variable"(%h) : (!any) -> !t
  %y = "tfl.quantize"(%v) {qtype = !q} : (!t) -> !q
  func.call @other(%h) : (!any) -> ()
  func.return %y : !q
}
func.func private @other(%h: !any) {
  func.return
}
