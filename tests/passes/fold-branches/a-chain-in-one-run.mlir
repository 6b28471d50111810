// RUN: opt % --pipeline fold-branches
//
// Each branch decides the next. A run for each would make the work grow with the square of the chain.
func.func @main() -> tensor<i1> {
  %p = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %q = "tf.If"(%p, %p) {then_branch = @flip, else_branch = @flip, is_stateless = true} : (tensor<i1>, tensor<i1>) -> tensor<i1>
  %r = "tf.If"(%q, %q) {then_branch = @flip, else_branch = @flip, is_stateless = true} : (tensor<i1>, tensor<i1>) -> tensor<i1>
  %s = "tf.If"(%r, %r) {then_branch = @flip, else_branch = @flip, is_stateless = true} : (tensor<i1>, tensor<i1>) -> tensor<i1>
  func.return %s : tensor<i1>
}
func.func private @flip(%p: tensor<i1>) -> tensor<i1> {
  %not = "tf.LogicalNot"(%p) : (tensor<i1>) -> tensor<i1>
  func.return %not : tensor<i1>
}
