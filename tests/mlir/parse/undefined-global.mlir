// FAIL: opt %
func.func @main() {
  %steps = ml_program.global_load @steps : tensor<i32>
  func.return
}
