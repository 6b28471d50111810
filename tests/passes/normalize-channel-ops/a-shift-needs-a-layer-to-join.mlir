// RUN: opt % --pipeline normalize-channel-ops
//
// OpenCV adds a vector only as a part of the product before it. Where there is none, one is made.
func.func @main(%x: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %shift = "tf.Const"() {value = dense<[[5.0, 6.0]]> : tensor<1x2xf32>} : () -> tensor<1x2xf32>
  %product = "tf.MatMul"(%x, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %a = "tf.AddV2"(%shift, %product) : (tensor<1x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %b = "tf.Sub"(%x, %shift) : (tensor<?x2xf32>, tensor<1x2xf32>) -> tensor<?x2xf32>
  func.return %a, %b : tensor<?x2xf32>, tensor<?x2xf32>
}
