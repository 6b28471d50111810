// RUN: opt % --pipeline break-up-islands
//
// Two inputs meet, as do two ends. What uses the old value waits for the writes.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%h: !h, %g: !h, %x: !t) -> !t {
  %out = tf_executor.graph {
    %first = tf_executor.island wraps "tf.NoOp"() : () -> ()
    %second = tf_executor.island wraps "tf.NoOp"() : () -> ()
    %v, %done = tf_executor.island(%first, %second) {
      %old = "tf.ReadVariableOp"(%h) : (!h) -> !t
      "tf.AssignVariableOp"(%h, %x) : (!h, !t) -> ()
      "tf.AssignVariableOp"(%g, %x) : (!h, !t) -> ()
      tf_executor.yield %old : !t
    }
    %y, %end = tf_executor.island {
      %a = "tf.Exp"(%v) : (!t) -> !t
      %b = "tf.Sin"(%a) : (!t) -> !t
      tf_executor.yield %b : !t
    }
    tf_executor.fetch %y : !t
  }
  func.return %out : !t
}
