// RUN: opt % --pipeline promote-var-handles-to-args
//
// Both handles name "w". With two arguments, the read would miss the write.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %b = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  "tf.AssignVariableOp"(%a, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %r = "tf.ReadVariableOp"(%b) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  func.return %r : tensor<f32>
}
