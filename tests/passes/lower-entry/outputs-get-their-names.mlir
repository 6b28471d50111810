// RUN: opt % --pipeline lower-entry
//
// "neg" already has its name. "pair:1" needs a node with two ports.
func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) attributes {tf.entry_function = {inputs = "x", outputs = "neg:0,pair:1"}} {
  %y:2 = tf_executor.graph {
    %n, %c = tf_executor.island wraps "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32> loc("neg")
    tf_executor.fetch %n, %x : tensor<f32>, tensor<f32>
  }
  func.return %y#0, %y#1 : tensor<f32>, tensor<f32>
}
