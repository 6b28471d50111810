// RUN: opt % --pipeline unsequence
//
// The write waits for the read of its own variable alone, and the return waits for the write.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) -> (!val, !val, !val) {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !var
  %b = "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> !var
  %old = "tf.ReadVariableOp"(%a) : (!var) -> !val
  %other = "tf.ReadVariableOp"(%b) : (!var) -> !val
  "tf.AssignVariableOp"(%a, %x) : (!var, !val) -> ()
  %new = "tf.ReadVariableOp"(%a) : (!var) -> !val
  func.return %old, %other, %new : !val, !val, !val
}
