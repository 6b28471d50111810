// RUN: opt % --pipeline fix-list-shapes
//
// The list is declared for any batch, and the loop fills it with a batch of one.
func.func @main(%go: tensor<i1>, %x: tensor<1x2xf32>) -> tensor<*xf32> {
  %open = "tf.Const"() {value = dense<[-1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %len = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %list = "tf.TensorListReserve"(%open, %len) {element_dtype = f32} : (tensor<2xi32>, tensor<i32>) -> tensor<!tf_type.variant>
  %r:3 = "tf.While"(%go, %list, %x) {cond = @cond, body = @body, is_stateless = true} : (tensor<i1>, tensor<!tf_type.variant>, tensor<1x2xf32>) -> (tensor<i1>, tensor<!tf_type.variant>, tensor<1x2xf32>)
  %y = "tf.TensorListStack"(%r#1, %open) : (tensor<!tf_type.variant>, tensor<2xi32>) -> tensor<*xf32>
  func.return %y : tensor<*xf32>
}
func.func private @cond(%go: tensor<i1>, %list: tensor<!tf_type.variant>, %x: tensor<*xf32>) -> tensor<i1> {
  func.return %go : tensor<i1>
}
func.func private @body(%go: tensor<i1>, %list: tensor<!tf_type.variant>, %x: tensor<*xf32>) -> (tensor<i1>, tensor<!tf_type.variant>, tensor<*xf32>) {
  %first = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %set = "tf.TensorListSetItem"(%list, %first, %x) : (tensor<!tf_type.variant>, tensor<i32>, tensor<*xf32>) -> tensor<!tf_type.variant>
  func.return %go, %set, %x : tensor<i1>, tensor<!tf_type.variant>, tensor<*xf32>
}
