// FAIL: opt % --pipeline readonly-references-to-resources
//
// An entry without "loc:@" is no name.
func.func @main() -> tensor<f32> {
  %w = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = "", _class = ["a"]} : () -> tensor<!tf_type.f32ref>
  %r = "tf.Identity"(%w) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  func.return %r : tensor<f32>
}
