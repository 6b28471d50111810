// RUN: opt % --pipeline break-up-islands
//
// The caller passes one handle twice, so the writes keep their order.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%h: !h, %x: !t) {
  tf_executor.graph {
    %c = tf_executor.island wraps "tf.StatefulPartitionedCall"(%h, %h, %x) {f = @set, config = "", config_proto = "", executor_type = ""} : (!h, !h, !t) -> ()
    tf_executor.fetch %c : !tf_executor.control
  }
  func.return
}
func.func private @set(%a: !h, %b: !h, %x: !t) {
  tf_executor.graph {
    %c = tf_executor.island {
      "tf.AssignVariableOp"(%a, %x) : (!h, !t) -> ()
      "tf.AssignVariableOp"(%b, %x) : (!h, !t) -> ()
      tf_executor.yield
    }
    tf_executor.fetch %c : !tf_executor.control
  }
  func.return
}
