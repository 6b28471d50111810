// RUN: export % --to onnx --portable -o -
//
// The bias, the activation, the sum with the input and the mean all move before the transpose.
func.func @main(%x: tensor<?x?x?x2xf32>) -> tensor<?x2xf32> {
  %w = "tf.Const"() {value = dense<0.5> : tensor<3x3x2x2xf32>} : () -> tensor<3x3x2x2xf32>
  %bias = "tf.Const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %axes = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %a = "tf.Conv2D"(%x, %w) {padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<?x?x?x2xf32>, tensor<3x3x2x2xf32>) -> tensor<*xf32> loc("first")
  %b = "tf.BiasAdd"(%a, %bias) : (tensor<*xf32>, tensor<2xf32>) -> tensor<*xf32> loc("bias")
  %c = "tf.Relu"(%b) : (tensor<*xf32>) -> tensor<*xf32> loc("relu")
  %d = "tf.AddV2"(%c, %x) : (tensor<*xf32>, tensor<?x?x?x2xf32>) -> tensor<*xf32> loc("skip")
  %e = "tf.Conv2D"(%d, %w) {padding = "SAME", strides = [1, 2, 2, 1]} : (tensor<*xf32>, tensor<3x3x2x2xf32>) -> tensor<*xf32> loc("second")
  %f = "tf.Mean"(%e, %axes) : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x2xf32> loc("mean")
  func.return %f : tensor<?x2xf32>
}
