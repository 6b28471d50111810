// RUN: opt % --pipeline guard-onnx-operands
//
// tf2onnx makes the second operand an int64 in place, which would change the third too.
func.func @main(%i: tensor<i32>) -> tensor<i32> {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %y, %0, %1 = "tf.While"(%i, %n, %n) {body = @body, cond = @cond, is_stateless = true} : (tensor<i32>, tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>)
  func.return %y : tensor<i32>
}
func.func private @cond(%i: tensor<i32>, %limit: tensor<i32>, %n: tensor<i32>) -> tensor<i1> {
  %go = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  func.return %go : tensor<i1>
}
func.func private @body(%i: tensor<i32>, %limit: tensor<i32>, %n: tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>) {
  func.return %n, %limit, %n : tensor<i32>, tensor<i32>, tensor<i32>
}
