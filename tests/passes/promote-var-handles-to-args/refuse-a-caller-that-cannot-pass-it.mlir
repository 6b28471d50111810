// FAIL: opt % --pipeline promote-var-handles-to-args
//
// Nothing is known of how this op calls its function.
func.func @main() {
  "tf.RunLater"() {f = @task} : () -> ()
  func.return
}
func.func private @task() {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  func.return
}
