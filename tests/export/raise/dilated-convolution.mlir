// RUN: export % --to onnx --portable -o -
//
// The padding goes into the window, less what is cropped.
func.func @main(%x: tensor<?x5x6x2xf32>) -> (tensor<*xf32>) {
  %block = "tf.Const"() {value = dense<[2, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %pads = "tf.Const"() {value = dense<[[2, 3], [2, 2]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %crops = "tf.Const"() {value = dense<[[0, 1], [0, 0]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %w = "tf.Const"() {value = dense<0.5> : tensor<3x3x2x2xf32>} : () -> tensor<3x3x2x2xf32>
  %dealt = "tf.SpaceToBatchND"(%x, %block, %pads) : (tensor<?x5x6x2xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32> loc("dealt")
  %conv = "tf.Conv2D"(%dealt, %w) {padding = "VALID", strides = [1, 1, 1, 1]} : (tensor<*xf32>, tensor<3x3x2x2xf32>) -> tensor<*xf32> loc("conv")
  %y = "tf.BatchToSpaceND"(%conv, %block, %crops) : (tensor<*xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32> loc("y")
  func.return %y : tensor<*xf32>
}
