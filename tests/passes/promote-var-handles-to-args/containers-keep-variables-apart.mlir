// RUN: opt % --pipeline promote-var-handles-to-args
//
// One name in two containers is two variables, and each argument records which.
func.func @main() -> (tensor<f32>, tensor<f32>) {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %b = "tf.VarHandleOp"() {container = "other", shared_name = "w", device = "/device:CPU:0"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %x = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %y = "tf.ReadVariableOp"(%b) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  func.return %x, %y : tensor<f32>, tensor<f32>
}
