// RUN: freeze % --signature scale -o %out.mlir
// FAIL: freeze % -o %out.pb
//
// An exported function is a signature, and a global tensor a variable with a saved value.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "w", type = tensor<f32>, value = dense<2.5> : tensor<f32>} : () -> ()
  func.func @scale(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}, %h: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["scale"]} {
    %w = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %y = "tf.Mul"(%x, %w) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    func.return %y : tensor<f32>
  }
  func.func @idle() attributes {tf_saved_model.exported_names = ["idle"]} {
    func.return
  }
}
