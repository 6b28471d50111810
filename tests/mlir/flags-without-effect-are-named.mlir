// RUN: opt % --tags a --signature b --checkpoint c --elide-tensors -o %out.pb
// RUN: convert % --to graphdef --tags a -o %out.pb
// RUN: freeze % --tags a -o %out.pb
// RUN: diff % % --tags a
//
// Text has no tags to choose by, and whoever gave the flag should know that it did nothing.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
