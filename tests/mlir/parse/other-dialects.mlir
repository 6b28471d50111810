// RUN: opt %
//
// Their ops, types and attributes pass through, with aliases written out.
!q = !quant.uniform<i8:f32, 0.5:-3>
#order = #mhlo<comparison_direction LT>
func.func private @external(tensor<4xf32>) -> tensor<4xf32>
func.func @main(%x: tensor<4xf32>, %zero: tensor<f32>) -> tensor<4x!q> attributes {visible} {
  %a = "tfl.add"(%x, %x) <{fused_activation_function = "NONE"}> {stride = 1 : i32, scale = 0.5} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %less = "chlo.broadcast_compare"(%a, %x) {comparison_direction = #order} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %sum = "mhlo.reduce"(%a, %zero) ({
  ^bb0(%l: tensor<f32>, %r: tensor<f32>):
    %s = "mhlo.add"(%l, %r) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "mhlo.return"(%s) : (tensor<f32>) -> ()
  }) {dimensions = dense<0> : tensor<1xi64>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %e = func.call @external(%a) : (tensor<4xf32>) -> tensor<4xf32>
  %y = "tfl.quantize"(%e) {qtype = tensor<4x!q>} : (tensor<4xf32>) -> tensor<4x!q>
  func.return %y : tensor<4x!q>
}
