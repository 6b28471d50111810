// RUN: export % --to onnx --portable -o -
//
// The runtime's kernel gives 0 in the tail, so that one is spelled out. The other is not.
func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %chance = "tf.Sigmoid"(%x) : (tensor<?xf32>) -> tensor<*xf32> loc("chance")
  %log = "tf.Log"(%chance) : (tensor<*xf32>) -> tensor<*xf32> loc("log")
  %plain = "tf.Sigmoid"(%y) : (tensor<?xf32>) -> tensor<*xf32> loc("plain")
  func.return %log, %plain : tensor<*xf32>, tensor<*xf32>
}
