// FAIL: opt % --pipeline insert-save-op,insert-save-op
//
// The function is there already.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  func.func @init() attributes {tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "restore_op"} {
    %one = "tf.Const"() {value = dense<1.0> : !t} : () -> !t
    %a = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> !h
    "tf.AssignVariableOp"(%a, %one) : (!h, !t) -> ()
    func.return
  }
}
