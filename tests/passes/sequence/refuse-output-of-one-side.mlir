// FAIL: opt % --pipeline sequence
//
// The output is dead when the other side is taken.
!val = tensor<f32>
func.func @main(%go: tensor<i1>, %x: !val) -> !val {
  %y = tf_executor.graph {
    %no, %yes, %done = "tf_executor.Switch"(%x, %go) : (!val, tensor<i1>) -> (!val, !val, !tf_executor.control)
    tf_executor.fetch %yes : !val
  }
  func.return %y : !val
}
