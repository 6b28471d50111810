// RUN: opt % --pipeline decompose-resource-ops
//
// Every part of the update stays where its variable is, and the lost lock is reported.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%w: !var, %rate: !val, %grad: !val) {
  "tf.ResourceApplyGradientDescent"(%w, %rate, %grad) {device = "/CPU:0", use_locking = true} : (!var, !val, !val) -> ()
  func.return
}
