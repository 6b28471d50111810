// RUN: opt % --pipeline infer-shapes
//
// The rows double in each round, so only the columns are known, inside the loop and after it.
func.func @main(%go: tensor<i1>, %x: tensor<1x3xf32>) -> tensor<*xf32> {
  %r:2 = "tf.While"(%go, %x) {cond = @cond, body = @body, is_stateless = true} : (tensor<i1>, tensor<1x3xf32>) -> (tensor<i1>, tensor<*xf32>)
  func.return %r#1 : tensor<*xf32>
}
func.func private @cond(%go: tensor<i1>, %x: tensor<*xf32>) -> tensor<i1> {
  func.return %go : tensor<i1>
}
func.func private @body(%go: tensor<i1>, %x: tensor<*xf32>) -> (tensor<i1>, tensor<*xf32>) {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %more = "tf.ConcatV2"(%x, %x, %axis) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
  func.return %go, %more : tensor<i1>, tensor<*xf32>
}
