// RUN: opt % --pipeline freeze-global-tensors
//
// A gather, a shape and a question about initialisation are all reads.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", type = tensor<2xf32>, value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> ()
  func.func @serve(%i: tensor<i32> {tf_saved_model.index_path = ["i"]}, %w: tensor<!tf_type.resource<tensor<2xf32>>> {tf_saved_model.bound_input = @w}) -> (tensor<f32> {tf_saved_model.index_path = ["row"]}, tensor<1xi32> {tf_saved_model.index_path = ["shape"]}, tensor<i1> {tf_saved_model.index_path = ["ready"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %row = "tf.ResourceGather"(%w, %i) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<i32>) -> tensor<f32>
    %shape = "tf.VariableShape"(%w) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<1xi32>
    %ready = "tf.VarIsInitializedOp"(%w) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<i1>
    func.return %row, %shape, %ready : tensor<f32>, tensor<1xi32>, tensor<i1>
  }
}
