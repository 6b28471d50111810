// FAIL: opt %
func.func private @f(tensor<!quant.uniform<i8<-128:128>:f32, 0.5>>)
