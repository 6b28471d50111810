// RUN: opt % --pipeline fold-batch-norm
//
// Scaling the weights would change the second result too.
func.func @main(%x: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %scale = "tf.Const"() {value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %product = "tf.MatMul"(%x, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %y = "tf.Mul"(%product, %scale) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  func.return %y, %product : tensor<?x2xf32>, tensor<?x2xf32>
}
