// RUN: export % --to onnx --portable -o -
//
// The steps that the mask lets through are gathered to the front, and the states back.
func.func @main(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %mask: tensor<?x?x1xi1>) -> (tensor<*xf32>) {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %open = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %sizes = "tf.Shape"(%x) : (tensor<?x?x3xf32>) -> tensor<*xi32> loc("sizes")
  %n = "tf.GatherV2"(%sizes, %zero, %zero) : (tensor<*xi32>, tensor<i32>, tensor<i32>) -> tensor<*xi32> loc("n")
  %inputs = "tf.TensorListFromTensor"(%x, %open) : (tensor<?x?x3xf32>, tensor<i32>) -> tensor<*x!tf_type.variant> loc("inputs")
  %outputs = "tf.TensorListReserve"(%open, %n) {element_dtype = f32} : (tensor<i32>, tensor<*xi32>) -> tensor<*x!tf_type.variant> loc("outputs")
  %i, %limit, %read, %written, %last, %flags = "tf.While"(%zero, %n, %inputs, %outputs, %h, %mask) {cond = @goes_on, body = @step, is_stateless = true} : (tensor<i32>, tensor<*xi32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<?x2xf32>, tensor<?x?x1xi1>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<*xf32>, tensor<*xi1>) loc("i")
  func.return %last : tensor<*xf32>
}

func.func private @goes_on(%i: tensor<i32>, %n: tensor<i32>, %inputs: tensor<*x!tf_type.variant>, %outputs: tensor<*x!tf_type.variant>, %h: tensor<?x2xf32>, %mask: tensor<?x?x1xi1>) -> (tensor<*xi1>) {
  %below = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<*xi1> loc("below")
  func.return %below : tensor<*xi1>
}

func.func private @step(%i: tensor<i32>, %n: tensor<i32>, %inputs: tensor<*x!tf_type.variant>, %outputs: tensor<*x!tf_type.variant>, %h: tensor<?x2xf32>, %mask: tensor<?x?x1xi1>) -> (tensor<*xi32>, tensor<i32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<*xf32>, tensor<?x?x1xi1>) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %open = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %w = "tf.Const"() {value = dense<0.5> : tensor<3x6xf32>} : () -> tensor<3x6xf32>
  %r = "tf.Const"() {value = dense<0.25> : tensor<2x6xf32>} : () -> tensor<2x6xf32>
  %item = "tf.TensorListGetItem"(%inputs, %i, %open) : (tensor<*x!tf_type.variant>, tensor<i32>, tensor<i32>) -> tensor<*xf32> loc("item")
  %of_input = "tf.MatMul"(%item, %w) : (tensor<*xf32>, tensor<3x6xf32>) -> tensor<*xf32> loc("of_input")
  %of_state = "tf.MatMul"(%h, %r) : (tensor<?x2xf32>, tensor<2x6xf32>) -> tensor<*xf32> loc("of_state")
  %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<*xi32> loc("next")
  %whole = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %x0, %x1, %x2 = "tf.Split"(%one, %of_input) : (tensor<i32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) loc("x0")
  %h0, %h1, %h2 = "tf.Split"(%one, %of_state) : (tensor<i32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) loc("h0")
  %z0 = "tf.AddV2"(%x0, %h0) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("z0")
  %update = "tf.Sigmoid"(%z0) : (tensor<*xf32>) -> tensor<*xf32> loc("update")
  %z1 = "tf.AddV2"(%x1, %h1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("z1")
  %reset = "tf.Sigmoid"(%z1) : (tensor<*xf32>) -> tensor<*xf32> loc("reset")
  %scaled = "tf.Mul"(%reset, %h2) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("scaled")
  %z2 = "tf.AddV2"(%x2, %scaled) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("z2")
  %candidate = "tf.Tanh"(%z2) : (tensor<*xf32>) -> tensor<*xf32> loc("candidate")
  %kept = "tf.Mul"(%update, %h) : (tensor<*xf32>, tensor<?x2xf32>) -> tensor<*xf32> loc("kept")
  %rest = "tf.Sub"(%whole, %update) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32> loc("rest")
  %added = "tf.Mul"(%rest, %candidate) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("added")
  %new = "tf.AddV2"(%kept, %added) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("new")
  %flags = "tf.GatherV2"(%mask, %i, %zero) : (tensor<?x?x1xi1>, tensor<i32>, tensor<i32>) -> tensor<*xi1> loc("flags")
  %state = "tf.SelectV2"(%flags, %new, %h) : (tensor<*xi1>, tensor<*xf32>, tensor<?x2xf32>) -> tensor<*xf32> loc("state")
  func.return %next, %n, %inputs, %outputs, %state, %mask : tensor<*xi32>, tensor<i32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<*xf32>, tensor<?x?x1xi1>
}
