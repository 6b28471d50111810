// RUN: export % --to onnx --portable -o -
//
// The last has another slope, and so stays a formula.
func.func @main(%x: tensor<?x4xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %root = "tf.Const"() {value = dense<1.4142135> : tensor<f32>} : () -> tensor<f32>
  %cubic = "tf.Const"() {value = dense<0.044715> : tensor<f32>} : () -> tensor<f32>
  %slope = "tf.Const"() {value = dense<0.7978846> : tensor<f32>} : () -> tensor<f32>
  %three = "tf.Const"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %h = "tf.Mul"(%half, %x) : (tensor<f32>, tensor<?x4xf32>) -> tensor<*xf32> loc("h")
  %u = "tf.RealDiv"(%x, %root) : (tensor<?x4xf32>, tensor<f32>) -> tensor<*xf32> loc("u")
  %erf = "tf.Erf"(%u) : (tensor<*xf32>) -> tensor<*xf32> loc("erf")
  %gate = "tf.AddV2"(%one, %erf) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32> loc("gate")
  %by_erf = "tf.Mul"(%h, %gate) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("by_erf")
  %v = "tf.Neg"(%u) : (tensor<*xf32>) -> tensor<*xf32> loc("v")
  %erfc = "tf.Erfc"(%v) : (tensor<*xf32>) -> tensor<*xf32> loc("erfc")
  %by_erfc = "tf.Mul"(%h, %erfc) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("by_erfc")
  %cube = "tf.Pow"(%x, %three) : (tensor<?x4xf32>, tensor<f32>) -> tensor<*xf32> loc("cube")
  %term = "tf.Mul"(%cubic, %cube) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32> loc("term")
  %bent = "tf.AddV2"(%x, %term) : (tensor<?x4xf32>, tensor<*xf32>) -> tensor<*xf32> loc("bent")
  %w = "tf.Mul"(%slope, %bent) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32> loc("w")
  %tanh = "tf.Tanh"(%w) : (tensor<*xf32>) -> tensor<*xf32> loc("tanh")
  %near = "tf.AddV2"(%tanh, %one) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32> loc("near")
  %by_tanh = "tf.Mul"(%h, %near) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("by_tanh")
  %other = "tf.Erf"(%x) : (tensor<?x4xf32>) -> tensor<*xf32> loc("other")
  %other_gate = "tf.AddV2"(%one, %other) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32> loc("other_gate")
  %no_gelu = "tf.Mul"(%h, %other_gate) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("no_gelu")
  func.return %by_erf, %by_erfc, %by_tanh, %no_gelu : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}
