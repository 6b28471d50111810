// RUN: opt %
//
// One type stands for operands and result alike. Other ops give a whole signature.
!row = tensor<3xf32>
!flags = tensor<3xi1>
func.func @main(%x: !row, %k: tensor<f32>) -> (!row, tensor<3xcomplex<f32>>) {
  %0 = tfl.sub %x, %x {fused_activation_function = "RELU6"} : !row
  %1 = tfl.div(%0, %k) <{fused_activation_function = "NONE"}> : (!row, tensor<f32>) -> !row
  %2 = stablehlo.constant dense<[1.0, 2.0, 3.0]> : !row
  %3 = mhlo.maximum %1, %2 : !row
  %4 = stablehlo.compare LT, %3, %x, FLOAT : (!row, !row) -> !flags
  %5 = stablehlo.select %4, %3, %x : !flags, !row
  %6 = chlo.erf %5 : !row -> !row
  %7 = chlo.broadcast_power %6, %k {broadcast_dimensions = array<i64>} : (!row, tensor<f32>) -> !row
  %8 = stablehlo.complex %7, %x : tensor<3xcomplex<f32>>
  %9 = stablehlo.abs %8 : (tensor<3xcomplex<f32>>) -> !row
  func.return %9, %8 : !row, tensor<3xcomplex<f32>>
}
