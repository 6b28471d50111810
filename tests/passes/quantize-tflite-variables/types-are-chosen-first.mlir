// RUN: opt % --pipeline quantize-tflite-variables
//
// The dequantize that "from" gains offers no type to "to".
!t = tensor<f32>
!any = tensor<!tf_type.resource>
!q = tensor<!quant.uniform<i8:f32, 0.5:1>>
!u = tensor<!quant.uniform<u8:f32, 0.25>>
func.func @main(%in: !u) -> !q {
  %from = "tfl.var_handle"() {container = "", shared_name = "from"} : () -> !any
  %to = "tfl.var_handle"() {container = "", shared_name = "to"} : () -> !any
  %x = "tfl.dequantize"(%in) : (!u) -> !t
  "tfl.assign_variable"(%from, %x) : (!any, !t) -> ()
  %v = "tfl.read_variable"(%from) : (!any) -> !t
  "tfl.assign_variable"(%to, %v) : (!any, !t) -> ()
  %y = "tfl.quantize"(%v) {qtype = !q} : (!t) -> !q
  func.return %y : !q
}
