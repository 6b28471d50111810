// RUN: opt % --pipeline remove-scaffolding
//
// The edge from the constant orders nothing. The one from the check does.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = tf_executor.graph {
    %k, %c0 = tf_executor.island wraps "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
    %checked, %c1 = tf_executor.island wraps "tf.CheckNumerics"(%x) {message = "x"} : (tensor<f32>) -> tensor<f32>
    %y, %c2 = tf_executor.island(%c0, %c1) wraps "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y : tensor<f32>
  }
  func.return %y : tensor<f32>
}
