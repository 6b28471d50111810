// FAIL: opt % --pipeline readonly-references-to-resources
//
// Naming both after their _class would make them one variable.
func.func @main() -> tensor<f32> {
  %a = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = "", _class = ["loc:@w"]} : () -> tensor<!tf_type.f32ref>
  %b = "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = "", _class = ["loc:@w"]} : () -> tensor<!tf_type.f32ref>
  %r = "tf.Sub"(%a, %b) : (tensor<!tf_type.f32ref>, tensor<!tf_type.f32ref>) -> tensor<f32>
  func.return %r : tensor<f32>
}
