// RUN: opt % --pipeline func.func(tf-promote-var-handles-to-args)
// FAIL: convert % -o %out.pb
//
// Each part is a module of its own, so both may have a main. A GraphDef holds only one.
func.func @main() {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "first"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  func.return
}

// -----

func.func @main() {
  %h = "tf.VarHandleOp"() {container = "", shared_name = "second"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  func.return
}
