// RUN: export % --to onnx --portable -o -
//
// The gates are put in the order that the op has.
func.func @main(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %open = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %sizes = "tf.Shape"(%x) : (tensor<?x?x3xf32>) -> tensor<*xi32> loc("sizes")
  %n = "tf.GatherV2"(%sizes, %zero, %zero) : (tensor<*xi32>, tensor<i32>, tensor<i32>) -> tensor<*xi32> loc("n")
  %inputs = "tf.TensorListFromTensor"(%x, %open) : (tensor<?x?x3xf32>, tensor<i32>) -> tensor<*x!tf_type.variant> loc("inputs")
  %outputs = "tf.TensorListReserve"(%open, %n) {element_dtype = f32} : (tensor<i32>, tensor<*xi32>) -> tensor<*x!tf_type.variant> loc("outputs")
  %i, %limit, %read, %written, %last, %memory = "tf.While"(%zero, %n, %inputs, %outputs, %h, %h) {cond = @goes_on, body = @step, is_stateless = true} : (tensor<i32>, tensor<*xi32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<?x2xf32>, tensor<?x2xf32>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<*xf32>, tensor<*xf32>) loc("i")
  %y = "tf.TensorListStack"(%written, %open) : (tensor<*x!tf_type.variant>, tensor<i32>) -> tensor<*xf32> loc("y")
  func.return %y, %memory : tensor<*xf32>, tensor<*xf32>
}

func.func private @goes_on(%i: tensor<i32>, %n: tensor<i32>, %inputs: tensor<*x!tf_type.variant>, %outputs: tensor<*x!tf_type.variant>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<*xi1>) {
  %below = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<*xi1> loc("below")
  func.return %below : tensor<*xi1>
}

func.func private @step(%i: tensor<i32>, %n: tensor<i32>, %inputs: tensor<*x!tf_type.variant>, %outputs: tensor<*x!tf_type.variant>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<*xi32>, tensor<i32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<*xf32>, tensor<*xf32>) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %open = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %w = "tf.Const"() {value = dense<0.5> : tensor<3x8xf32>} : () -> tensor<3x8xf32>
  %r = "tf.Const"() {value = dense<0.25> : tensor<2x8xf32>} : () -> tensor<2x8xf32>
  %item = "tf.TensorListGetItem"(%inputs, %i, %open) : (tensor<*x!tf_type.variant>, tensor<i32>, tensor<i32>) -> tensor<*xf32> loc("item")
  %of_input = "tf.MatMul"(%item, %w) : (tensor<*xf32>, tensor<3x8xf32>) -> tensor<*xf32> loc("of_input")
  %of_state = "tf.MatMul"(%h, %r) : (tensor<?x2xf32>, tensor<2x8xf32>) -> tensor<*xf32> loc("of_state")
  %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<*xi32> loc("next")
  %sum = "tf.AddV2"(%of_input, %of_state) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("sum")
  %z0, %z1, %z2, %z3 = "tf.Split"(%one, %sum) : (tensor<i32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) loc("z0")
  %input = "tf.Sigmoid"(%z0) : (tensor<*xf32>) -> tensor<*xf32> loc("input")
  %forget = "tf.Sigmoid"(%z1) : (tensor<*xf32>) -> tensor<*xf32> loc("forget")
  %candidate = "tf.Tanh"(%z2) : (tensor<*xf32>) -> tensor<*xf32> loc("candidate")
  %output = "tf.Sigmoid"(%z3) : (tensor<*xf32>) -> tensor<*xf32> loc("output")
  %kept = "tf.Mul"(%forget, %c) : (tensor<*xf32>, tensor<?x2xf32>) -> tensor<*xf32> loc("kept")
  %added = "tf.Mul"(%input, %candidate) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("added")
  %memory = "tf.AddV2"(%kept, %added) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("memory")
  %squashed = "tf.Tanh"(%memory) : (tensor<*xf32>) -> tensor<*xf32> loc("squashed")
  %state = "tf.Mul"(%output, %squashed) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32> loc("state")
  %written = "tf.TensorListSetItem"(%outputs, %i, %state) : (tensor<*x!tf_type.variant>, tensor<i32>, tensor<*xf32>) -> tensor<*x!tf_type.variant> loc("written")
  func.return %next, %n, %inputs, %written, %state, %memory : tensor<*xi32>, tensor<i32>, tensor<*x!tf_type.variant>, tensor<*x!tf_type.variant>, tensor<*xf32>, tensor<*xf32>
}
