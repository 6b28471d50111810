// RUN: opt % --pipeline fold-constants
// RUN: opt % --pipeline fold-constants{approximate}
//
// TensorFlow's last bit depends on the processor.
func.func @main() -> tensor<f32> {
  %four = "tf.Const"() {value = dense<4.0> : tensor<f32>} : () -> tensor<f32>
  %y = "tf.Rsqrt"(%four) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
