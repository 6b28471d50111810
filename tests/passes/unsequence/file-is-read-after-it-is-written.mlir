// RUN: opt % --pipeline unsequence
//
// No handle ties the two together.
func.func @main(%path: tensor<!tf_type.string>) -> tensor<!tf_type.string> {
  "tf.WriteFile"(%path, %path) : (tensor<!tf_type.string>, tensor<!tf_type.string>) -> ()
  %text = "tf.ReadFile"(%path) : (tensor<!tf_type.string>) -> tensor<!tf_type.string>
  func.return %text : tensor<!tf_type.string>
}
