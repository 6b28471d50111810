// RUN: opt % --pipeline unstack-handles,freeze-global-tensors
//
// Once a Case picks the handle, freezing can follow it.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "a", type = tensor<f32>, value = dense<8.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {sym_name = "b", type = tensor<f32>, value = dense<3.0> : tensor<f32>} : () -> ()
  func.func @serve(%i: tensor<i32> {tf_saved_model.index_path = ["i"]}, %a: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @a}, %b: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @b}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %both = "tf.Pack"(%a, %b) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) -> tensor<2x!tf_type.resource>
    %h = "tf.Gather"(%both, %i) : (tensor<2x!tf_type.resource>, tensor<i32>) -> tensor<!tf_type.resource<tensor<f32>>>
    %y = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    func.return %y : tensor<f32>
  }
}
