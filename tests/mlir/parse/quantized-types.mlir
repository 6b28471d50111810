// RUN: opt %
//
// Each argument is returned under another spelling of its type. One with a scale for each block
// is carried along as it is.
!blocks = tensor<2x2x!quant.uniform<i8:f32:{0:1, 1:2}, {{1.0}, {2.0}}>>
func.func @main(
  %a: tensor<4x!quant.uniform<u8<0:255>:f32, 5.000000e-01:0>>,
  %b: tensor<2x!quant.uniform<i8<-127:127>:f32:0, {1.0e-9:3, 0x3FD0000000000000}>>,
  %c: tensor<*x!tf_type.resource<tensor<!quant.uniform<i16:f32, 2.0:-1>>>>,
  %d: !blocks
) -> (
  tensor<4x!quant.uniform<u8:f32, 0.5>>,
  tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.000000001:3,0.25:0}>>,
  tensor<*x!tf_type.resource<tensor<!quant.uniform<i16<-32768:32767>:f32, 2.0e0:-1>>>>,
  !blocks
) {
  "func.return"(%a, %b, %c, %d) : (
    tensor<4x!quant.uniform<u8:f32, 0.50>>,
    tensor<2x!quant.uniform<i8<-127:127>:f32:0, {1.0E-9:3, 2.5e-1}>>,
    tensor<*x!tf_type.resource<tensor<!quant.uniform<i16:f32, 2.00:-1>>>>,
    !blocks
  ) -> ()
}
