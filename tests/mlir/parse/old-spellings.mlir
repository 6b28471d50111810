// RUN: opt %
//
// Text from 2019 and 2020 is still found in issues and tests.
func @main(%h: tensor<*x!tf.resource<tensor<2xi32>>>) -> tensor<*xi32> {
  %r = "tf.ReadVariableOp"(%h) {device = "", dtype = "tfdtype$DT_INT32", name = "read"} : (tensor<*x!tf.resource<tensor<2xi32>>>) -> tensor<*xi32>
  %p = "tf.Placeholder"() {dtype = "tfdtype$DT_FLOAT", shape = "tfshape$dim { size: -1 } dim { size: 3 }"} : () -> tensor<?x3xf32>
  %q = "tf.Placeholder"() {shape = #tf.shape<*>} : () -> tensor<*x!tf.string>
  %c = "tf.Const"() {value = opaque<"tf", "0x746674656e736f722464747970653a2044545f494e54333220696e745f76616c3a2037"> : tensor<i32>} : () -> tensor<i32>
  %y = call @twice(%r) : (tensor<*xi32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}
func @twice(%x: tensor<*xi32>) -> tensor<*xi32> attributes {sym_visibility = "private"} {
  %y = "tf.AddV2"(%x, %x) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}
