// FAIL: opt %
//
// A body is one block, whatever pass is to run.
func.func @main(%x: tensor<f32>) {
  "cf.br"()[^next] : () -> ()
^next:
  func.return
}
