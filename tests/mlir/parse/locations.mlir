// RUN: opt %
//
// A location gives a name, without its op's label and its function, and a stack.
#caller = loc("train"("model.py":40:1))
func.func @main(%x: tensor<f32>) {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32> loc(fused["Neg:", "layer/neg@__inference_call_12"])
  %b = "tf.Neg"(%a) : (tensor<f32>) -> tensor<f32> loc(#later)
  %c = "tf.Neg"(%b) : (tensor<f32>) -> tensor<f32> loc("odd name!")
  func.return loc(unknown)
}
#later = loc(callsite("second"("layer.py":7:1) at callsite(#caller at "main.py":3:1)))
