// RUN: opt % --pipeline decompose-resource-ops
//
// The dtype comes from the other operand. `VariableShape` has none, and stays.
!val = tensor<f32>
func.func @main(%w: tensor<!tf_type.resource>, %x: !val) -> tensor<?xi32> {
  "tf.AssignAddVariableOp"(%w, %x) : (tensor<!tf_type.resource>, !val) -> ()
  %shape = "tf.VariableShape"(%w) : (tensor<!tf_type.resource>) -> tensor<?xi32>
  func.return %shape : tensor<?xi32>
}
