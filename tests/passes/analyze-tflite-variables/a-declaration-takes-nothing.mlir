// RUN: opt % --pipeline analyze-tflite-variables
//
// A function without a body has no op that could take its handle.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func private @elsewhere(!h) -> !h
func.func @main(%h: !h) -> !t {
  %v = "tf.ReadVariableOp"(%h) : (!h) -> !t
  func.return %v : !t
}
