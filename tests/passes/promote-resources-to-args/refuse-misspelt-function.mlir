// FAIL: opt % --pipeline promote-resources-to-args{functions=stop}
//
// Doing nothing would look like success.
func.func @step() {
  func.return
}
