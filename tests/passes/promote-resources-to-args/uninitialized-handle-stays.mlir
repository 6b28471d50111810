// RUN: opt % --pipeline promote-resources-to-args
//
// There is no value to pass in.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !val) {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v", _is_initialized = false} : () -> !var
  "tf.AssignVariableOp"(%v, %x) : (!var, !val) -> ()
  func.return
}
