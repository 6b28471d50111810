// RUN: opt % --pipeline infer-shapes
//
// Item 1 reads as zeros of the shape that is asked for, whatever item 0 is.
func.func @main(%x: tensor<2xf32>, %asked: tensor<1xi32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %two = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %empty = "tf.TensorListReserve"(%any, %two) {element_dtype = f32} : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant>
  %list = "tf.TensorListSetItem"(%empty, %zero, %x) : (tensor<!tf_type.variant>, tensor<i32>, tensor<2xf32>) -> tensor<!tf_type.variant>
  %open = "tf.TensorListGetItem"(%list, %one, %asked) : (tensor<!tf_type.variant>, tensor<i32>, tensor<1xi32>) -> tensor<*xf32>
  %alike = "tf.TensorListGetItem"(%list, %one, %any) : (tensor<!tf_type.variant>, tensor<i32>, tensor<i32>) -> tensor<*xf32>
  func.return %open, %alike : tensor<*xf32>, tensor<*xf32>
}
