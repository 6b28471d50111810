// RUN: opt % --pipeline fold-branches,inline,prune
//
// The predicate is constant at the only call, and a Case takes its last branch for any other index.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %nine = "tf.Const"() {value = dense<9> : tensor<i32>} : () -> tensor<i32>
  %r = "tf.PartitionedCall"(%nine, %x) {config = "", config_proto = "", executor_type = "", f = @pick} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @pick(%i: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %r = "tf.Case"(%i, %x) {branches = [@same, @negated], is_stateless = true} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
func.func private @same(%x: tensor<f32>) -> tensor<f32> {
  func.return %x : tensor<f32>
}
func.func private @negated(%x: tensor<f32>) -> tensor<f32> {
  %r = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %r : tensor<f32>
}
