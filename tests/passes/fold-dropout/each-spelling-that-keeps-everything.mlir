// RUN: opt % --pipeline fold-dropout,prune
//
// TensorFlow has selected by the mask, multiplied by it, and made it with Floor.
func.func @main(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x4xf32>) {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %shape = "tf.Shape"(%x) : (tensor<?x4xf32>) -> tensor<2xi32>
  %draw = "tf.RandomUniform"(%shape) : (tensor<2xi32>) -> tensor<?x4xf32>
  %scaled = "tf.RealDiv"(%x, %one) : (tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xf32>
  %mask = "tf.GreaterEqual"(%draw, %zero) : (tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xi1>
  %selected = "tf.SelectV2"(%mask, %scaled, %zero) : (tensor<?x4xi1>, tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xf32>
  %ones = "tf.Cast"(%mask) : (tensor<?x4xi1>) -> tensor<?x4xf32>
  %multiplied = "tf.Mul"(%scaled, %ones) : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %sum = "tf.Add"(%one, %draw) : (tensor<f32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %floor = "tf.Floor"(%sum) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %floored = "tf.Mul"(%scaled, %floor) : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  func.return %selected, %multiplied, %floored : tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x4xf32>
}
