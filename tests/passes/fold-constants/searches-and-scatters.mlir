// RUN: opt % --pipeline fold-constants,prune
//
// Where finds [[1], [2], [3]], which picks [7, 7, 9]. Scattered by their places among the distinct
// values, those sum to [14, 9].
func.func @main() -> (tensor<?xi32>, tensor<?xi32>, tensor<f32>) {
  %x = "tf.Const"() {value = dense<[0, 7, 7, 9]> : tensor<4xi32>} : () -> tensor<4xi32>
  %column = "tf.Const"() {value = dense<[-1, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %two = "tf.Const"() {value = dense<[2]> : tensor<1xi32>} : () -> tensor<1xi32>
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %found = "tf.Where"(%x) : (tensor<4xi32>) -> tensor<?x1xi64>
  %picked = "tf.GatherNd"(%x, %found) : (tensor<4xi32>, tensor<?x1xi64>) -> tensor<?xi32>
  %unique:2 = "tf.Unique"(%picked) : (tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>)
  %places = "tf.Reshape"(%unique#1, %column) : (tensor<?xi32>, tensor<2xi32>) -> tensor<?x1xi32>
  %sums = "tf.ScatterNd"(%places, %picked, %two) : (tensor<?x1xi32>, tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
  %checked = "tf.CheckNumericsV2"(%half) {message = ""} : (tensor<f32>) -> tensor<f32>
  func.return %unique#0, %sums, %checked : tensor<?xi32>, tensor<?xi32>, tensor<f32>
}
