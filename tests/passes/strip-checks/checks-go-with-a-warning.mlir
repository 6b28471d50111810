// RUN: opt % --pipeline strip-checks,remove-identities,prune
//
// A model that would have stopped on bad input no longer does, so the user is told.
func.func @main(%ok: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  "tf.Assert"(%ok, %x) : (tensor<i1>, tensor<f32>) -> () loc("assert")
  %y = "tf.CheckNumerics"(%x) {message = "x"} : (tensor<f32>) -> tensor<f32> loc("finite")
  func.return %y : tensor<f32>
}
