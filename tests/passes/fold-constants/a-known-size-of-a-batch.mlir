// RUN: opt % --pipeline fold-constants
//
// The shape is not constant, but its second element is. The first must still be computed.
func.func @main(%x: tensor<?x7xf32>) -> (tensor<i32>, tensor<i32>) {
  %shape = "tf.Shape"(%x) : (tensor<?x7xf32>) -> tensor<2xi32>
  %size:2 = "tf.Unpack"(%shape) {axis = 0 : i64} : (tensor<2xi32>) -> (tensor<i32>, tensor<i32>)
  func.return %size#0, %size#1 : tensor<i32>, tensor<i32>
}
