// RUN: opt % --pipeline insert-restore-op,insert-restore-op
//
// The prefix goes before the asset, and the second run adds nothing.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
!s = tensor<!tf_type.string>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  "tf_saved_model.asset"() {filename = "words.txt", sym_name = "words"} : () -> ()
  func.func @init(%words: !s {tf_saved_model.bound_input = @words}) attributes {tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "restore_op"} {
    %one = "tf.Const"() {value = dense<1.0> : !t} : () -> !t
    %a = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> !h
    "tf.AssignVariableOp"(%a, %one) : (!h, !t) -> ()
    "tf.PrintV2"(%words) : (!s) -> ()
    func.return
  }
}
