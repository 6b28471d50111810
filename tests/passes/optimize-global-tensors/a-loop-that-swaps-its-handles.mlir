// RUN: opt % --pipeline optimize-global-tensors
//
// The body writes its first handle, which in the second round is "b". Both stay mutable.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "a", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "b", type = tensor<f32>, value = dense<2.0> : tensor<f32>} : () -> ()
  func.func @serve(%a: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @a}, %b: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @b}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %r:2 = "tf.While"(%a, %b) {cond = @more, body = @step, is_stateless = false} : (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>)
    func.return
  }
  func.func private @more(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
    %v = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    func.return %v : tensor<f32>
  }
  func.func private @step(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>) {
    %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
    "tf.AssignVariableOp"(%a, %zero) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    func.return %b, %a : tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>
  }
}
