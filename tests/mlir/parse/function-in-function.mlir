// FAIL: opt %
func.func @main() {
func.func @next() {
  func.return
}
  func.return
}
