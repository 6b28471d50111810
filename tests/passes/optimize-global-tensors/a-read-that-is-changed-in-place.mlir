// RUN: opt % --pipeline optimize-global-tensors
//
// A read lends out the variable's own buffer, so @w must stay mutable. @v is copied first.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "w", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "v", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()
  func.func @serve(%w: tensor<!tf_type.resource<tensor<2xf32>>> {tf_saved_model.bound_input = @w}, %v: tensor<!tf_type.resource<tensor<2xf32>>> {tf_saved_model.bound_input = @v}) -> (tensor<2xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %rows = "tf.Const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
    %read = "tf.ReadVariableOp"(%w) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
    %view = "tf.Identity"(%read) : (tensor<2xf32>) -> tensor<2xf32>
    %other = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
    %copy = "tf.DeepCopy"(%other) : (tensor<2xf32>) -> tensor<2xf32>
    %step = "tf.InplaceAdd"(%copy, %rows, %other) : (tensor<2xf32>, tensor<2xi32>, tensor<2xf32>) -> tensor<2xf32>
    %y = "tf.InplaceAdd"(%view, %rows, %step) : (tensor<2xf32>, tensor<2xi32>, tensor<2xf32>) -> tensor<2xf32>
    func.return %y : tensor<2xf32>
  }
}
