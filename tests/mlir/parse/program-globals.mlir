// RUN: opt % -o %out.mlir
// RUN: opt %out.mlir
//
// Globals are carried along, and their generic form reads back the same.
ml_program.global private mutable @steps(dense<0> : tensor<i32>) : tensor<i32>
ml_program.global public @stride(dense<2> : tensor<i32>) : tensor<i32>
func.func @main() {
  %steps = ml_program.global_load @steps : tensor<i32>
  %stride = ml_program.global_load_const @stride : tensor<i32>
  %next = stablehlo.add %steps, %stride : tensor<i32>
  ml_program.global_store @steps = %next : tensor<i32>
  func.return
}
