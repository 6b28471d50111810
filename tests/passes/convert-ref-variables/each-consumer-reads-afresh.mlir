// RUN: opt % --pipeline convert-ref-variables
//
// `Identity` reads where it stands, and `Neg` sees both writes before it.
!val = tensor<f32>
!ref = tensor<!tf_type.f32ref>
func.func @main(%x: !val) -> (!val, !val) {
  %v = "tf.VariableV2"() {container = "", device = "/CPU:0", shape = #tf_type.shape<>, shared_name = "v"} : () -> !ref
  %old = "tf.Identity"(%v) : (!ref) -> !val
  %set = "tf.Assign"(%v, %x) : (!ref, !val) -> !ref
  %more = "tf.AssignAdd"(%v, %x) : (!ref, !val) -> !ref
  %new = "tf.Neg"(%set) : (!ref) -> !val
  func.return %old, %new : !val, !val
}
