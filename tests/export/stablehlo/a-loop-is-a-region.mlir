// RUN: export ../raise/lstm.mlir --input-shape input=4,1,3 --input-shape input_1=1,2 --to stablehlo -o -
//
// The list of states is a tensor, of which each round sets a row.
