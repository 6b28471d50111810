// FAIL: export %fixtures/counter/model -o %out.onnx --mutable keep
// RUN: export %fixtures/counter/model --mutable promote --to onnx --portable -o -
// RUN: export %fixtures/counter/model --mutable promote --json -o %out.onnx
