// RUN: opt % --pipeline merge-duplicates
//
// The two arguments may be one variable. A random draw writes none.
!t = tensor<f32>
!h = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%h: !h, %g: !h, %shape: tensor<0xi32>) -> (!t, !t, !t) {
  %a = "tf.ReadVariableOp"(%h) : (!h) -> !t
  %x = "tf.RandomUniform"(%shape) : (tensor<0xi32>) -> !t
  %b = "tf.ReadVariableOp"(%h) : (!h) -> !t
  "tf.AssignVariableOp"(%g, %x) : (!h, !t) -> ()
  %c = "tf.ReadVariableOp"(%h) : (!h) -> !t
  %unused = "tf.ReadVariableOp"(%g) : (!h) -> !t
  func.return %a, %b, %c : !t, !t, !t
}
