// RUN: opt % --pipeline unsequence
//
// What a region uses from outside becomes an operand, which a loop carries round.
!val = tensor<f32>
func.func @main(%go: tensor<i1>, %x: !val, %limit: !val) -> !val {
  %y = "tf.WhileRegion"(%x) ({
  ^bb0(%now: !val):
    %more = "tf.Less"(%now, %limit) : (!val, !val) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%now: !val):
    %next = "tf.IfRegion"(%go) ({
      %flipped = "tf.Neg"(%now) : (!val) -> !val
      "tf.Yield"(%flipped) : (!val) -> ()
    }, {
      "tf.Yield"(%limit) : (!val) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> !val
    "tf.Yield"(%next) : (!val) -> ()
  }) {is_stateless = true} : (!val) -> !val
  func.return %y : !val
}
