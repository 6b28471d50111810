// RUN: opt % --pipeline decompose-resource-ops
//
// `TensorScatterAdd` fails on a scalar update, which the fused kernel takes.
!val = tensor<f32>
!rows = tensor<!tf_type.resource<tensor<4x2xf32>>>
func.func @main(%w: !rows, %ids: tensor<3xi32>, %x: !val) {
  "tf.ResourceScatterAdd"(%w, %ids, %x) : (!rows, tensor<3xi32>, !val) -> ()
  func.return
}
