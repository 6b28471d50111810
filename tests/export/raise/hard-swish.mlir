// RUN: export % --to onnx --portable -o -
//
// A runtime has one op for it, and one for its gate.
func.func @main(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %three = "tf.Const"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %sixth = "tf.Const"() {value = dense<0.16666667> : tensor<f32>} : () -> tensor<f32>
  %raised = "tf.AddV2"(%x, %three) : (tensor<?x4xf32>, tensor<f32>) -> tensor<*xf32> loc("raised")
  %clamped = "tf.Relu6"(%raised) : (tensor<*xf32>) -> tensor<*xf32> loc("clamped")
  %gate = "tf.Mul"(%clamped, %sixth) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32> loc("gate")
  %swish = "tf.Mul"(%x, %gate) : (tensor<?x4xf32>, tensor<*xf32>) -> tensor<*xf32> loc("swish")
  %gated = "tf.Mul"(%y, %gate) : (tensor<?x4xf32>, tensor<*xf32>) -> tensor<*xf32> loc("gated")
  func.return %swish, %gated : tensor<*xf32>, tensor<*xf32>
}
