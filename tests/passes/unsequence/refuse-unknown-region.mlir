// FAIL: opt % --pipeline unsequence
//
// Splicing it in or outlining it would both be guesses.
!val = tensor<f32>
func.func @main(%x: !val) -> !val {
  %y = "tf_device.parallel_execute"() ({
    tf_device.return %x : !val
  }) : () -> !val
  func.return %y : !val
}
