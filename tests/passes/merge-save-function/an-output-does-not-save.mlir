// RUN: opt % --pipeline merge-save-function -o %out.pb
// RUN: opt %out.pb
//
// In a GraphDef, "y" can be fetched without a prefix, and writes no checkpoint.
!s = tensor<!tf_type.string>
func.func @main(%x: tensor<f32>) -> tensor<f32> attributes {tf.entry_function = {inputs = "x:0", outputs = "y:0"}} {
  %y = tf_executor.graph {
    tf_executor.fetch %x : tensor<f32>
  }
  func.return %y : tensor<f32>
}
func.func private @tf_quant__save(%to: !s) {
  tf_executor.graph {
    %saved = tf_executor.island wraps "tf.WriteFile"(%to, %to) : (!s, !s) -> ()
    tf_executor.fetch %saved : !tf_executor.control
  }
  func.return
}
