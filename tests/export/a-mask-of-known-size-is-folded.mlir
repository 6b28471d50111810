// RUN: export % --to tflite --portable -o -
//
// The runtime would else compute the triangle on every call.
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %all = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %none = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %y = "tf.MatrixBandPart"(%x, %all, %none) : (tensor<2x2xf32>, tensor<i32>, tensor<i32>) -> tensor<2x2xf32> loc("lower")
  func.return %y : tensor<2x2xf32>
}
