// RUN: opt % --pipeline decompose-resource-ops
//
// The kernel updates a repeated row twice, each time from the last result.
!val = tensor<f32>
!rows = tensor<!tf_type.resource<tensor<4x2xf32>>>
func.func @main(%w: !rows, %sums: !rows, %rate: !val, %grad: tensor<3x2xf32>, %ids: tensor<3xi32>) {
  "tf.ResourceSparseApplyAdagrad"(%w, %sums, %rate, %grad, %ids) : (!rows, !rows, !val, tensor<3x2xf32>, tensor<3xi32>) -> ()
  func.return
}
