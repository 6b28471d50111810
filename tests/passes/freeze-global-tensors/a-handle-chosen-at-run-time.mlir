// RUN: opt % --pipeline freeze-global-tensors
//
// The If comes to choose between values instead of handles.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "a", type = tensor<f32>, value = dense<8.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {sym_name = "b", type = tensor<f32>, value = dense<3.0> : tensor<f32>} : () -> ()
  func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = ["p"]}, %a: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @a}, %b: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @b}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %h = "tf.If"(%p, %a, %b) {then_branch = @first, else_branch = @second, is_stateless = true} : (tensor<i1>, tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) -> tensor<!tf_type.resource<tensor<f32>>>
    %r = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    func.return %r : tensor<f32>
  }
  func.func private @first(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<!tf_type.resource<tensor<f32>>> {
    func.return %a : tensor<!tf_type.resource<tensor<f32>>>
  }
  func.func private @second(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<!tf_type.resource<tensor<f32>>> {
    func.return %b : tensor<!tf_type.resource<tensor<f32>>>
  }
}
