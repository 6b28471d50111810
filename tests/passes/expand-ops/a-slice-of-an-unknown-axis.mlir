// RUN: opt % --pipeline expand-ops
//
// x[:, 1:] takes all rows, which a Slice can say. x[1:, 1:] stays: a Slice would fail on an empty batch.
func.func @main(%x: tensor<?x3xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %ones = "tf.Const"() {value = dense<1> : tensor<2xi32>} : () -> tensor<2xi32>
  %a = "tf.StridedSlice"(%x, %ones, %ones, %ones) {begin_mask = 1 : i64, end_mask = 3 : i64} : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x2xf32>
  %b = "tf.StridedSlice"(%x, %ones, %ones, %ones) {end_mask = 3 : i64} : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x2xf32>
  func.return %a, %b : tensor<?x2xf32>, tensor<?x2xf32>
}
