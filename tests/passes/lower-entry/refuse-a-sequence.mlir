// FAIL: opt % --pipeline lower-entry
//
// Only a graph can be written as a GraphDef.
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  func.return %x : tensor<f32>
}
