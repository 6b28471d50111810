// RUN: opt % --pipeline analyze-tflite-variables
//
// A terminator is an op too, and the note says which one decided.
!h = tensor<!tf_type.resource<tensor<f32>>>
!b = tensor<i1>
func.func @main(%p: !b, %h: !h) {
  %r = "tf.IfRegion"(%p) ({
    "tf.Yield"(%h) : (!h) -> ()
  }, {
    "tf.Yield"(%h) : (!h) -> ()
  }) {is_stateless = true} : (!b) -> !h
  func.return
}
