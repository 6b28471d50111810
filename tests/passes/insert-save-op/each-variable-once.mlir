// RUN: opt % --pipeline insert-save-op
//
// "twice" has one key, and the variable with a computed value gets a warning.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  func.func @init() attributes {tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "restore_op"} {
    %one = "tf.Const"() {value = dense<1.0> : !t} : () -> !t
    %a = "tf.VarHandleOp"() {container = "", shared_name = "twice"} : () -> !h
    %b = "tf.VarHandleOp"() {container = "", shared_name = "computed"} : () -> !h
    %e = "tf.Exp"(%one) : (!t) -> !t
    "tf.AssignVariableOp"(%a, %one) : (!h, !t) -> ()
    "tf.AssignVariableOp"(%b, %e) : (!h, !t) -> ()
    "tf.AssignVariableOp"(%a, %one) : (!h, !t) -> ()
    func.return
  }
}
