// FAIL: opt %
//
// A file that ends early says so.
func.func @main(%x: tensor<f32>) {
  %y = "tf.Neg"(%x) : (tensor<
