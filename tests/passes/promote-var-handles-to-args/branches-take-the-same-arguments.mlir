// RUN: opt % --pipeline promote-var-handles-to-args
//
// Each branch opens another variable, but an If passes both the same operands.
func.func @main(%p: tensor<i1>) -> tensor<f32> {
  %r = "tf.If"(%p) {then_branch = @left, else_branch = @right, is_stateless = false} : (tensor<i1>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @left() -> tensor<f32> {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "l"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %r = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @right() -> tensor<f32> {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "r"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %r = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  func.return %r : tensor<f32>
}
