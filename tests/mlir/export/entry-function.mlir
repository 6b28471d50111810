// RUN: convert % -o %out.pbtxt
//
// Arguments and results become nodes that can be fed and fetched by their names.
// The stale T is derived again, and the write that no result needs still runs.
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> attributes {tf.entry_function = {inputs = "x:0", outputs = "y"}} {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<?xf32>>> loc("w")
  "tf.AssignVariableOp"(%h, %x) {device = "/device:CPU:0"} : (tensor<!tf_type.resource<tensor<?xf32>>>, tensor<?xf32>) -> ()
  %y = "tf.Neg"(%x) {T = i32} : (tensor<?xf32>) -> tensor<?xf32>
  func.return %y : tensor<?xf32>
}
