// RUN: opt % --pipeline merge-duplicates
//
// Each is fed on its own.
!t = tensor<f32>
func.func @main() -> (!t, !t) {
  %a = "tf.Placeholder"() : () -> !t
  %b = "tf.Placeholder"() : () -> !t
  func.return %a, %b : !t, !t
}
