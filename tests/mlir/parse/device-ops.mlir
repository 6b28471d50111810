// RUN: opt %
//
// Regions see the values around them. A replicate op has a result for each replica.
func.func @main(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %r:2 = tf_device.replicate([%a, %b] as %each: tensor<f32>, %a as %shared: tensor<f32>) {n = 2 : i32} {
    %y = "tf_device.launch"() ({
      %sum = "tf.AddV2"(%each, %shared) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      tf_device.return %sum : tensor<f32>
    }) {device = "/device:GPU:0"} : () -> tensor<f32>
    tf_device.return %y : tensor<f32>
  }
  func.return %r#1 : tensor<f32>
}
