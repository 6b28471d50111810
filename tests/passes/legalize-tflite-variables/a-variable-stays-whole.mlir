// RUN: opt % --pipeline legalize-tflite-variables
//
// A branch updates "sum", so its read in main stays too. The other variable moves.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!b = tensor<i1>
func.func @main(%p: !b, %x: !t) -> !t {
  %sum = "tf.VarHandleOp"() {container = "", shared_name = "sum"} : () -> !h
  %last = "tf.VarHandleOp"() {container = "", shared_name = "last"} : () -> !h
  "tf.If"(%p, %sum, %x) {then_branch = @add, else_branch = @add, is_stateless = false} : (!b, !h, !t) -> ()
  %v = "tf.ReadVariableOp"(%sum) : (!h) -> !t
  "tf.AssignVariableOp"(%last, %v) : (!h, !t) -> ()
  func.return %v : !t
}
func.func private @add(%h: !h, %x: !t) {
  "tf.AssignAddVariableOp"(%h, %x) : (!h, !t) -> ()
  func.return
}
