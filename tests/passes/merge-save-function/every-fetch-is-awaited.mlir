// RUN: opt % --pipeline merge-save-function
//
// The new op waits for both effects, and the new input is named.
!t = tensor<f32>
!s = tensor<!tf_type.string>
func.func @main(%x: !t) attributes {tf.entry_function = {inputs = "x:0"}} {
  tf_executor.graph {
    tf_executor.fetch
  }
  func.return
}
func.func private @tf_quant__save(%to: !s) {
  tf_executor.graph {
    %a = tf_executor.island wraps "tf.WriteFile"(%to, %to) : (!s, !s) -> ()
    %b = tf_executor.island wraps "tf.PrintV2"(%to) : (!s) -> ()
    tf_executor.fetch %a, %b : !tf_executor.control, !tf_executor.control
  }
  func.return
}
