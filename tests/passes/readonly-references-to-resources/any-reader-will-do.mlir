// RUN: opt % --pipeline readonly-references-to-resources
//
// The Identity becomes the read, and the Neg gets one. The node gives the variable its name.
func.func @main() -> (tensor<f32>, tensor<f32>) {
  %w = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = ""} : () -> tensor<!tf_type.f32ref> loc("w")
  %a = "tf.Identity"(%w) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  %b = "tf.Neg"(%w) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  func.return %a, %b : tensor<f32>, tensor<f32>
}
