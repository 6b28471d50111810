// FAIL: opt % --pipeline tf-promote-var-handle-to-args
// FAIL: opt % --pipeline 'freeze-global-tensors{allow-mutable=true}'
//
// The nearest name is offered.
func.func @main() {
  func.return
}
