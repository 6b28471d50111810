// RUN: opt % --pipeline fold-dropout
//
// The first mask drops half. The second keeps all, but makes a matrix of a row.
func.func @main(%x: tensor<?x4xf32>, %row: tensor<4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %shape = "tf.Shape"(%x) : (tensor<?x4xf32>) -> tensor<2xi32>
  %draw = "tf.RandomUniform"(%shape) : (tensor<2xi32>) -> tensor<?x4xf32>
  %some = "tf.GreaterEqual"(%draw, %half) : (tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xi1>
  %dropped = "tf.SelectV2"(%some, %x, %zero) : (tensor<?x4xi1>, tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xf32>
  %all = "tf.GreaterEqual"(%draw, %zero) : (tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xi1>
  %spread = "tf.SelectV2"(%all, %row, %zero) : (tensor<?x4xi1>, tensor<4xf32>, tensor<f32>) -> tensor<?x4xf32>
  func.return %dropped, %spread : tensor<?x4xf32>, tensor<?x4xf32>
}
