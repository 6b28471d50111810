// RUN: opt % --pipeline simplify-shapes
//
// The batch size is the only unknown one, so -1 can stand for it.
func.func @main(%x: tensor<?x2x3xf32>) -> tensor<*xf32> {
  %six = "tf.Const"() {value = dense<6> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<?x2x3xf32>) -> tensor<3xi32>
  %size:3 = "tf.Unpack"(%shape) {axis = 0 : i64} : (tensor<3xi32>) -> (tensor<i32>, tensor<i32>, tensor<i32>)
  %flat = "tf.Pack"(%size#0, %six) {axis = 0 : i64} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  %y = "tf.Reshape"(%x, %flat) : (tensor<?x2x3xf32>, tensor<2xi32>) -> tensor<*xf32>
  func.return %y : tensor<*xf32>
}
