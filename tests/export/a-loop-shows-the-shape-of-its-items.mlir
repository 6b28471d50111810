// RUN: export % --to onnx --portable -o -
//
// The list is reserved with no shape, and becomes zeros of x's. x itself is not carried.
func.func @main(%x: tensor<?xf32>) -> tensor<*xf32> {
  %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %count = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %list = "tf.TensorListReserve"(%any, %count) {element_dtype = f32} : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant> loc("list")
  %last:3 = "tf.While"(%zero, %list, %x) {cond = @goes_on, body = @round, is_stateless = true} : (tensor<i32>, tensor<!tf_type.variant>, tensor<?xf32>) -> (tensor<i32>, tensor<!tf_type.variant>, tensor<?xf32>) loc("loop")
  %y = "tf.TensorListStack"(%last#1, %any) : (tensor<!tf_type.variant>, tensor<i32>) -> tensor<*xf32> loc("y")
  func.return %y : tensor<*xf32>
}
func.func private @goes_on(%i: tensor<i32>, %list: tensor<!tf_type.variant>, %x: tensor<?xf32>) -> tensor<i1> {
  %count = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %less = "tf.Less"(%i, %count) : (tensor<i32>, tensor<i32>) -> tensor<i1> loc("less")
  func.return %less : tensor<i1>
}
func.func private @round(%i: tensor<i32>, %list: tensor<!tf_type.variant>, %x: tensor<?xf32>) -> (tensor<i32>, tensor<!tf_type.variant>, tensor<?xf32>) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32> loc("next")
  %set = "tf.TensorListSetItem"(%list, %i, %x) : (tensor<!tf_type.variant>, tensor<i32>, tensor<?xf32>) -> tensor<!tf_type.variant> loc("set")
  func.return %next, %set, %x : tensor<i32>, tensor<!tf_type.variant>, tensor<?xf32>
}
