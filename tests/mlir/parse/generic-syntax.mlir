// RUN: opt %
//
// What --mlir-print-op-generic writes, with properties.
"builtin.module"() ({
  "func.func"() <{arg_attrs = [{tf._user_specified_name = "x"}], function_type = (tensor<f32>) -> tensor<f32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<f32>):
    %0 = "tf_executor.graph"() ({
      %1:2 = "tf_executor.island"() ({
        %2 = "tf.LeakyRelu"(%arg0) <{alpha = 2.000000e-01 : f32}> : (tensor<f32>) -> tensor<f32>
        "tf_executor.yield"(%2) : (tensor<f32>) -> ()
      }) : () -> (tensor<f32>, !tf_executor.control)
      "tf_executor.fetch"(%1#0) : (tensor<f32>) -> ()
    }) : () -> tensor<f32>
    "func.return"(%0) : (tensor<f32>) -> ()
  }) : () -> ()
}) {tf.versions = {producer = 27 : i32}} : () -> ()
