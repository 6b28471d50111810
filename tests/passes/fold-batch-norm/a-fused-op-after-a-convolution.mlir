// RUN: opt % --pipeline fold-batch-norm
//
// The scales are 4 / 2 and 6 / 2, and the shifts 1 - 0.5 * 2 and 1.
func.func @main(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = "tf.Const"() {value = dense<[[[[1.0, 1.0], [10.0, 10.0]]]]> : tensor<1x1x2x2xf32>} : () -> tensor<1x1x2x2xf32>
  %conv = "tf.Conv2D"(%x, %w) {padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<1x2x2x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32>
  %gamma = "tf.Const"() {value = dense<[4.0, 6.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %beta = "tf.Const"() {value = dense<[1.0, 1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %mean = "tf.Const"() {value = dense<[0.5, 0.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %variance = "tf.Const"() {value = dense<[3.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %y:6 = "tf.FusedBatchNormV3"(%conv, %gamma, %beta, %mean, %variance) {epsilon = 1.0 : f32, is_training = false} : (tensor<1x2x2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<1x2x2x2xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
  func.return %y#0 : tensor<1x2x2x2xf32>
}
