// RUN: export %fixtures/counter/model --mutable keep --all-signatures --json -o %out.tflite
// RUN: export %fixtures/counter/model --mutable promote --json -o %out.tflite
// FAIL: export %fixtures/counter/model --mutable promote --all-signatures -o %out.onnx
//
// A kept variable is no input or output. A promoted one also has an output for its saved value.
