// RUN: opt % --pipeline simplify-shapes
//
// Both reshapes go from and to shapes that look alike. Only the first surely changes nothing.
func.func @main(%a: tensor<?x3xf32>, %b: tensor<?x?xf32>, %any: tensor<2xi32>) -> (tensor<?x3xf32>, tensor<?x?xf32>) {
  %rows = "tf.Const"() {value = dense<[-1, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %same = "tf.Reshape"(%a, %rows) : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<?x3xf32>
  %other = "tf.Reshape"(%b, %any) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  func.return %same, %other : tensor<?x3xf32>, tensor<?x?xf32>
}
