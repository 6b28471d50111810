// FAIL: opt % --pipeline promote-resources-to-args
//
// There is no type to give the argument.
func.func @main(%v: tensor<!tf_type.resource>) {
  func.return
}
