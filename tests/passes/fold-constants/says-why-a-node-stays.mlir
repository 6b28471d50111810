// RUN: opt % --pipeline fold-constants --print-after-all
//
// The dump starts with the reason for each node that might have been folded.
func.func @main() -> tensor<?x?xi32> {
  %dims = "tf.Const"() {value = dense<1000> : tensor<2xi32>} : () -> tensor<2xi32>
  %rows = "tf.Const"() {value = dense<[[1, 2]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %tiled = "tf.Tile"(%rows, %dims) : (tensor<1x2xi32>, tensor<2xi32>) -> tensor<?x?xi32> loc("tiled")
  func.return %tiled : tensor<?x?xi32>
}
