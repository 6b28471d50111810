// FAIL: export % -o %out.mlir
// FAIL: export % --input-shape x=2,3 -o %out.mlir
//
// The first refusal gives the flag that fixes it. No flag can fix the second.
func.func @main(%x: tensor<?x3xi1>) -> tensor<?x2xi64> attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %y = "tf.Where"(%x) : (tensor<?x3xi1>) -> tensor<?x2xi64> loc("places")
  func.return %y : tensor<?x2xi64>
}
