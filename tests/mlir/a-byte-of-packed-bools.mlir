// RUN: opt % --no-locations
//
// Earlier releases of MLIR packed eight to a byte, so this is no splat.
func.func @main() -> tensor<3xi1> {
  %0 = "tf.Const"() {value = dense<"0x05"> : tensor<3xi1>} : () -> tensor<3xi1>
  func.return %0 : tensor<3xi1>
}
