// RUN: export % --to onnx --portable -o -
//
// Of [n, m, 6] as [m, -1], the second size is n * 6: the m cancels, and no slice of a shape is left.
func.func @main(%x: tensor<?x?x6xf32>) -> tensor<?x?xf32> {
  %one = "tf.Const"() {value = dense<[1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %two = "tf.Const"() {value = dense<[2]> : tensor<1xi32>} : () -> tensor<1xi32>
  %rest = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<?x?x6xf32>) -> tensor<3xi32>
  %m = "tf.StridedSlice"(%shape, %one, %two, %one) {shrink_axis_mask = 1 : i64} : (tensor<3xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
  %to = "tf.Pack"(%m, %rest) : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  %y = "tf.Reshape"(%x, %to) : (tensor<?x?x6xf32>, tensor<2xi32>) -> tensor<?x?xf32> loc("y")
  func.return %y : tensor<?x?xf32>
}
