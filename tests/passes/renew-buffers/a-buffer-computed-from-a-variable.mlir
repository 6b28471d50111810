// RUN: opt % --pipeline renew-buffers
//
// With the variable frozen, TensorFlow would fold the product, and each run would add to it.
func.func @main(%x: tensor<1xf32>) -> tensor<2xf32> {
  %w = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<2xf32>>>
  %read = "tf.ReadVariableOp"(%w) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
  %buffer = "tf.Mul"(%read, %read) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %row = "tf.Const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "tf.InplaceAdd"(%buffer, %row, %x) : (tensor<2xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
