// FAIL: opt % --pipeline readonly-references-to-resources
//
// Either entry could be the name.
func.func @main() -> tensor<f32> {
  %w = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = "", _class = ["loc:@a", "loc:@b"]} : () -> tensor<!tf_type.f32ref>
  %r = "tf.Identity"(%w) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  func.return %r : tensor<f32>
}
