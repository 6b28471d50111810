// RUN: opt % --pipeline fold-batch-norm
//
// Keras 3 has no fused op. With transposed weights, the channels are rows: they scale by 1/2 and 1/4.
func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = "tf.Const"() {value = dense<[[4.0, 8.0], [4.0, 8.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "tf.Const"() {value = dense<[2.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %variance = "tf.Const"() {value = dense<[4.0, 16.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %product = "tf.MatMul"(%x, %w) {transpose_b = true} : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %biased = "tf.BiasAdd"(%product, %bias) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %scale = "tf.Rsqrt"(%variance) : (tensor<2xf32>) -> tensor<2xf32>
  %y = "tf.Mul"(%scale, %biased) : (tensor<2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}
