// FAIL: opt % --pipeline unsequence
//
// A function would get a copy of the variable, and the write would be lost.
!val = tensor<f32>
!ref = tensor<!tf_type.f32ref>
func.func @main(%go: tensor<i1>, %x: !val) {
  %v = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = "v"} : () -> !ref
  "tf.IfRegion"(%go) ({
    %set = "tf.Assign"(%v, %x) : (!ref, !val) -> !ref
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (tensor<i1>) -> ()
  func.return
}
