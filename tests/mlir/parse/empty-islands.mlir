// RUN: opt %
//
// An island without ops gets one that passes on as many values as it yields.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %result = tf_executor.graph {
    %none = tf_executor.island { tf_executor.yield }
    %one, %c1 = tf_executor.island(%none) { tf_executor.yield %x : tensor<f32> }
    %two:2, %c2 = tf_executor.island { tf_executor.yield %one, %x : tensor<f32>, tensor<f32> }
    tf_executor.fetch %two#1 : tensor<f32>
  }
  func.return %result : tensor<f32>
}
