// RUN: opt % --pipeline promote-resources-to-args
//
// One variable is only read, one read and written, one only written and one unused.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main() {
  %read = "tf.VarHandleOp"() {container = "", shared_name = "read"} : () -> !var
  %both = "tf.VarHandleOp"() {container = "", shared_name = "both"} : () -> !var
  %written = "tf.VarHandleOp"() {container = "", shared_name = "written"} : () -> !var
  %unused = "tf.VarHandleOp"() {container = "", shared_name = "unused"} : () -> !var
  %a = "tf.ReadVariableOp"(%read) : (!var) -> !val
  %b = "tf.ReadVariableOp"(%both) : (!var) -> !val
  "tf.AssignVariableOp"(%both, %a) : (!var, !val) -> ()
  "tf.AssignVariableOp"(%written, %b) : (!var, !val) -> ()
  func.return
}
