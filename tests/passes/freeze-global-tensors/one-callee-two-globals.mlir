// RUN: opt % --pipeline freeze-global-tensors
//
// Each call needs its own copy of the callee, or both would read one value.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "a", type = tensor<f32>, value = dense<8.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {sym_name = "b", type = tensor<f32>, value = dense<3.0> : tensor<f32>} : () -> ()
  func.func @serve(%a: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @a}, %b: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @b}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %x = "tf.StatefulPartitionedCall"(%a) {config = "", config_proto = "", executor_type = "", f = @get} : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %y = "tf.StatefulPartitionedCall"(%b) {config = "", config_proto = "", executor_type = "", f = @get} : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %r = "tf.Sub"(%x, %y) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    func.return %r : tensor<f32>
  }
  func.func private @get(%h: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
    %v = "tf.ReadVariableOp"(%h) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    func.return %v : tensor<f32>
  }
}
