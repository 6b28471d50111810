// RUN: opt % --pipeline promote-resources-to-args{functions=other}
//
// With no `output_shapes`, TensorFlow would take the loop to keep its operand's shape.
!any = tensor<*xf32>
!log = tensor<!tf_type.resource<tensor<*xf32>>>
func.func @other(%go: tensor<i1>, %log: !log) {
  %r:2 = "tf.While"(%go, %log) {body = @body, cond = @cond, is_stateless = false} : (tensor<i1>, !log) -> (tensor<i1>, !log)
  func.return
}
func.func private @cond(%go: tensor<i1>, %log: !log) -> tensor<i1> {
  func.return %go : tensor<i1>
}
func.func private @body(%go: tensor<i1>, %log: !log) -> (tensor<i1>, !log) {
  %old = "tf.ReadVariableOp"(%log) : (!log) -> !any
  %new = "tf.Pack"(%old, %old) : (!any, !any) -> !any
  "tf.AssignVariableOp"(%log, %new) : (!log, !any) -> ()
  func.return %go, %log : tensor<i1>, !log
}
