// RUN: opt % --pipeline normalize-channel-ops
//
// Its parameters are float32, which no Mul could apply to float16.
func.func @main(%x: tensor<1x1x1x2xf16>) -> tensor<1x1x1x2xf16> {
  %c = "tf.Const"() {value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %y:6 = "tf.FusedBatchNormV3"(%x, %c, %c, %c, %c) {is_training = false} : (tensor<1x1x1x2xf16>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<1x1x1x2xf16>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<*xf32>)
  func.return %y#0 : tensor<1x1x1x2xf16>
}
