// FAIL: opt % --pipeline promote-resources-to-args
//
// Answering yes would skip lazy set-up code.
!var = tensor<!tf_type.resource<tensor<f32>>>
func.func @main() -> tensor<i1> {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %ready = "tf.VarIsInitializedOp"(%v) : (!var) -> tensor<i1>
  func.return %ready : tensor<i1>
}
