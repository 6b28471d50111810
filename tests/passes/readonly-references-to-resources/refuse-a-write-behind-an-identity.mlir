// FAIL: opt % --pipeline readonly-references-to-resources
//
// The Identity hands on the ref, so the variable is written.
func.func @main(%x: tensor<f32>) {
  %w = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = "w"} : () -> tensor<!tf_type.f32ref>
  %same = "tf.Identity"(%w) : (tensor<!tf_type.f32ref>) -> tensor<!tf_type.f32ref>
  %new = "tf.Assign"(%same, %x) : (tensor<!tf_type.f32ref>, tensor<f32>) -> tensor<!tf_type.f32ref>
  func.return
}
