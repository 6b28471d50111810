// RUN: export % --to tflite --portable -o -
//
// Margins that are neither SAME nor VALID become a Pad, and bytes are added as int32.
func.func @main(%x: tensor<?x4x4x1xf32>, %bytes: tensor<2xui8>) -> (tensor<*xf32>, tensor<2xui8>) {
  %w = "tf.Const"() {value = dense<0.5> : tensor<2x2x1x3xf32>} : () -> tensor<2x2x1x3xf32>
  %y = "tf.Conv2D"(%x, %w) {padding = "EXPLICIT", explicit_paddings = [0, 0, 2, 0, 0, 0, 0, 0], strides = [1, 1, 1, 1]} : (tensor<?x4x4x1xf32>, tensor<2x2x1x3xf32>) -> tensor<*xf32> loc("conv")
  %sum = "tf.AddV2"(%bytes, %bytes) : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8> loc("sum")
  func.return %y, %sum : tensor<*xf32>, tensor<2xui8>
}
