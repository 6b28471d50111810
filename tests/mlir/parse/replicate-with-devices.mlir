// RUN: opt %
//
// The aliases, which passes read, are printed again as one dictionary.
func.func @main(%a: tensor<f32>) {
  tf_device.replicate(%a as %x: tensor<f32>) {n = 2 : i32, devices = {HOST = ["/CPU:0", "/CPU:1"], "core 0" = ["/TPU:0", "/TPU:1"]}} {
  }
  func.return
}
