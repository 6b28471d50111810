// FAIL: opt % --pipeline convert-ref-variables
//
// The op may write through the ref.
!ref = tensor<!tf_type.f32ref>
func.func @main() {
  %v = "tf.VariableV2"() {container = "", device = "/CPU:0", shape = #tf_type.shape<>, shared_name = "v"} : () -> !ref
  "tf.Custom"(%v) : (!ref) -> ()
  func.return
}
