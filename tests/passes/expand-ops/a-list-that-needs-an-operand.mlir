// FAIL: opt % --pipeline expand-ops
func.func @main() -> tensor<2xf32> {
  %r = "tf.Pack"() : () -> tensor<2xf32>
  func.return %r : tensor<2xf32>
}
