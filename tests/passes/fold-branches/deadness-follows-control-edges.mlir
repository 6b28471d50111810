// RUN: opt % --pipeline fold-branches,remove-scaffolding,prune
//
// The constant 1.0 is in the dead branch only by its control edge.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %p, %c0 = tf_executor.island wraps "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
    %f, %t, %c1 = tf_executor.Switch %x, %p : (tensor<f32>, tensor<i1>) -> (tensor<f32>, tensor<f32>, !tf_executor.control)
    %pivot, %c2 = tf_executor.island wraps "tf.Identity"(%t) : (tensor<f32>) -> tensor<f32>
    %one, %c3 = tf_executor.island(%c2) wraps "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
    %neg, %c4 = tf_executor.island wraps "tf.Neg"(%f) : (tensor<f32>) -> tensor<f32>
    %m, %i, %c5 = tf_executor.Merge %neg, %one : tensor<f32>
    tf_executor.fetch %m : tensor<f32>
  }
  func.return %y : tensor<f32>
}
