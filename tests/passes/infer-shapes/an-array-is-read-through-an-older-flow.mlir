// RUN: opt % --pipeline infer-shapes
//
// The read sees the second write, though its flow has seen only the first.
func.func @main(%a: tensor<2x3xf32>, %b: tensor<1x3xf32>) -> tensor<*xf32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %two = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %array, %empty = "tf.TensorArrayV3"(%two) {dtype = f32} : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>)
  %first = "tf.TensorArrayWriteV3"(%array, %zero, %a, %empty) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<2x3xf32>, tensor<f32>) -> tensor<f32>
  %second = "tf.TensorArrayWriteV3"(%array, %one, %b, %first) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<1x3xf32>, tensor<f32>) -> tensor<f32>
  %read = "tf.TensorArrayReadV3"(%array, %one, %first) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<*xf32>
  func.return %read : tensor<*xf32>
}
