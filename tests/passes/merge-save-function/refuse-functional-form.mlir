// FAIL: opt % --pipeline merge-save-function
//
// Nothing could be merged, and the save function would be lost.
!s = tensor<!tf_type.string>
func.func @main() {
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
