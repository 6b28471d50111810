// RUN: opt %
//
// An island's order becomes control edges. What uses the old value also waits for the write.
!handle = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%h: !handle, %x: tensor<f32>) -> tensor<f32> {
  %result = tf_executor.graph {
    %start = tf_executor.ControlTrigger
    %old, %done = tf_executor.island(%start) {
      %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
      "tf.AssignVariableOp"(%h, %x) : (!handle, tensor<f32>) -> ()
      tf_executor.yield %r : tensor<f32>
    }
    %empty = tf_executor.island(%done) {
      tf_executor.yield
    }
    tf_executor.fetch %old, %empty : tensor<f32>, !tf_executor.control
  }
  func.return %result : tensor<f32>
}
