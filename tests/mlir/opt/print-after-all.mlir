// RUN: opt % --pipeline promote-var-handles-to-args,unsequence --print-after-all
//
// Each step goes to standard error, and only the result to standard output.
func.func @main() -> tensor<f32> {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %y = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  func.return %y : tensor<f32>
}
