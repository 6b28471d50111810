// RUN: opt % --pipeline promote-var-handles-to-args
//
// The body must return what the next round takes, and the condition must take it too.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.While"(%x) {cond = @more, body = @step, is_stateless = false} : (tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @more(%x: tensor<f32>) -> tensor<i1> {
  %p = "tf.IsFinite"(%x) : (tensor<f32>) -> tensor<i1>
  func.return %p : tensor<i1>
}
func.func private @step(%x: tensor<f32>) -> tensor<f32> {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "gain"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %g = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %y = "tf.Mul"(%x, %g) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
