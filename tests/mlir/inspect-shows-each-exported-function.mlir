// RUN: inspect %
//
// With no `main`, there is no one function to take for the model.
module attributes {tf_saved_model.semantics} {
  func.func @get(%x: tensor<f32> {tf_saved_model.index_path = ["x"]})
      -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["get"]} {
    func.return %x : tensor<f32>
  }
  func.func @negate(%x: tensor<f32> {tf_saved_model.index_path = ["x"]})
      -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["negate"]} {
    %y = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    func.return %y : tensor<f32>
  }
}
