// RUN: opt % --pipeline fold-branches
//
// The flag starts as a constant, but is another in each round. Nothing folds.
func.func @main() -> tensor<i1> {
  %true = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %r = "tf.While"(%true) {cond = @same, body = @step, is_stateless = true} : (tensor<i1>) -> tensor<i1>
  func.return %r : tensor<i1>
}
func.func private @step(%p: tensor<i1>) -> tensor<i1> {
  %r = "tf.If"(%p, %p) {then_branch = @flipped, else_branch = @same, is_stateless = true} : (tensor<i1>, tensor<i1>) -> tensor<i1>
  func.return %r : tensor<i1>
}
func.func private @same(%p: tensor<i1>) -> tensor<i1> {
  func.return %p : tensor<i1>
}
func.func private @flipped(%p: tensor<i1>) -> tensor<i1> {
  %r = "tf.LogicalNot"(%p) : (tensor<i1>) -> tensor<i1>
  func.return %r : tensor<i1>
}
