// RUN: opt % --pipeline fold-constants,simplify-shapes
//
// No permutation, an axis that is no scalar, and two sizes left open.
func.func @main(%x: tensor<2x3xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %m = "tf.Const"() {value = dense<1.0> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %none = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
  %axis = "tf.Const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %open = "tf.Const"() {value = dense<-1> : tensor<2xi32>} : () -> tensor<2xi32>
  %a = "tf.Transpose"(%m, %none) : (tensor<2x3xf32>, tensor<0xi32>) -> tensor<*xf32>
  %b = "tf.ConcatV2"(%m, %m, %axis) : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<1xi32>) -> tensor<*xf32>
  %c = "tf.Reshape"(%x, %open) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<*xf32>
  func.return %a, %b, %c : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}
