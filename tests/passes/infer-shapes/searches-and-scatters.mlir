// RUN: opt % --pipeline infer-shapes,fold-constants
//
// The check stays, though only its shape is used and that is folded.
func.func @main(%x: tensor<4x5x6xf32>, %at: tensor<3x2xi32>, %ids: tensor<8xi64>) -> tensor<3xi32> {
  %shape = "tf.Const"() {value = dense<[9, 9, 6]> : tensor<3xi32>} : () -> tensor<3xi32>
  %found = "tf.Where"(%x) : (tensor<4x5x6xf32>) -> tensor<*xi64>
  %picked = "tf.GatherNd"(%x, %at) : (tensor<4x5x6xf32>, tensor<3x2xi32>) -> tensor<*xf32>
  %unique:2 = "tf.Unique"(%ids) : (tensor<8xi64>) -> (tensor<*xi64>, tensor<*xi32>)
  %spread = "tf.ScatterNd"(%at, %picked, %shape) : (tensor<3x2xi32>, tensor<*xf32>, tensor<3xi32>) -> tensor<*xf32>
  %checked = "tf.CheckNumericsV2"(%spread) {message = ""} : (tensor<*xf32>) -> tensor<*xf32>
  %sizes = "tf.Shape"(%checked) : (tensor<*xf32>) -> tensor<3xi32>
  func.return %sizes : tensor<3xi32>
}
