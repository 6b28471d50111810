// FAIL: opt % --pipeline convert-ref-variables
//
// A handle with an empty name would share one variable with all others that have none.
!val = tensor<f32>
!ref = tensor<!tf_type.f32ref>
func.func @main(%x: !val) {
  %v = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = ""} : () -> !ref
  %set = "tf.Assign"(%v, %x) : (!ref, !val) -> !ref
  func.return
}
