// RUN: export % --to onnx --portable -o -
//
// As tf.nn.moments and tf.nn.batch_normalization build it.
func.func @main(%x: tensor<?x2x3xf32>) -> (tensor<*xf32>) {
  %axes = "tf.Const"() {value = dense<[-1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %epsilon = "tf.Const"() {value = dense<0.001> : tensor<f32>} : () -> tensor<f32>
  %scale = "tf.Const"() {value = dense<[1.5, 2.0, 3.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %offset = "tf.Const"() {value = dense<[4.0, 5.0, 6.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %mean = "tf.Mean"(%x, %axes) {keep_dims = true} : (tensor<?x2x3xf32>, tensor<1xi32>) -> tensor<*xf32> loc("mean")
  %squares = "tf.SquaredDifference"(%x, %mean) : (tensor<?x2x3xf32>, tensor<*xf32>) -> tensor<*xf32> loc("squares")
  %variance = "tf.Mean"(%squares, %axes) {keep_dims = true} : (tensor<*xf32>, tensor<1xi32>) -> tensor<*xf32> loc("variance")
  %raised = "tf.AddV2"(%variance, %epsilon) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32> loc("raised")
  %root = "tf.Rsqrt"(%raised) : (tensor<*xf32>) -> tensor<*xf32> loc("root")
  %factor = "tf.Mul"(%root, %scale) : (tensor<*xf32>, tensor<3xf32>) -> tensor<*xf32> loc("factor")
  %scaled = "tf.Mul"(%x, %factor) : (tensor<?x2x3xf32>, tensor<*xf32>) -> tensor<*xf32> loc("scaled")
  %moved = "tf.Mul"(%mean, %factor) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("moved")
  %shift = "tf.Sub"(%offset, %moved) : (tensor<3xf32>, tensor<*xf32>) -> tensor<*xf32> loc("shift")
  %y = "tf.AddV2"(%scaled, %shift) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("y")
  func.return %y : tensor<*xf32>
}
