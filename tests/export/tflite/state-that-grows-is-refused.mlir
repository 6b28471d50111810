// FAIL: export % --mutable promote -o %out.tflite
// FAIL: export % --mutable keep -o %out.tflite
//
// TensorFlow Lite would size the state by its first value, and lose what each call appends.
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "history", type = tensor<?xf32>, value = dense<0.0> : tensor<1xf32>} : () -> ()
  func.func @main(%x: tensor<1xf32> {tf_saved_model.index_path = ["x"]}, %history: tensor<!tf_type.resource<tensor<?xf32>>> {tf_saved_model.bound_input = @history}) -> (tensor<?xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %old = "tf.ReadVariableOp"(%history) : (tensor<!tf_type.resource<tensor<?xf32>>>) -> tensor<?xf32>
    %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
    %new = "tf.ConcatV2"(%old, %x, %axis) : (tensor<?xf32>, tensor<1xf32>, tensor<i32>) -> tensor<?xf32>
    "tf.AssignVariableOp"(%history, %new) : (tensor<!tf_type.resource<tensor<?xf32>>>, tensor<?xf32>) -> ()
    func.return %new : tensor<?xf32>
  }
}
