// RUN: opt % --pipeline fold-branches,inline,prune
//
// With one seed, the two copies would draw the same numbers.
func.func @main() -> (tensor<2xf32>, tensor<2xf32>) {
  %index = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.Case"(%index) {branches = [@noise], is_stateless = false} : (tensor<i32>) -> tensor<2xf32>
  %b = "tf.Case"(%index) {branches = [@noise], is_stateless = false} : (tensor<i32>) -> tensor<2xf32>
  func.return %a, %b : tensor<2xf32>, tensor<2xf32>
}
func.func private @noise() -> tensor<2xf32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %draw = "tf.RandomUniform"(%shape) {seed = 1 : i64, seed2 = 7 : i64} : (tensor<1xi32>) -> tensor<2xf32>
  func.return %draw : tensor<2xf32>
}
