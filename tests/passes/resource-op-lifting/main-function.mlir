// RUN: opt % --pipeline tf-resource-op-lifting-for-main-function
//
// The branch that two nodes share is copied, and `main`'s own accesses stay.
!val = tensor<f32>
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%which: tensor<i32>, %v: !var) -> !val {
  "tf.Case"(%which, %v) {branches = [@flip], is_stateless = false} : (tensor<i32>, !var) -> ()
  "tf.Case"(%which, %v) {branches = [@flip], is_stateless = false} : (tensor<i32>, !var) -> ()
  %y = "tf.ReadVariableOp"(%v) : (!var) -> !val
  func.return %y : !val
}
func.func private @flip(%v: !var) {
  %old = "tf.ReadVariableOp"(%v) : (!var) -> !val
  %new = "tf.Neg"(%old) : (!val) -> !val
  "tf.AssignVariableOp"(%v, %new) : (!var, !val) -> ()
  func.return
}
