// RUN: opt % --pipeline cse
//
// The file is written between the two calls.
!s = tensor<!tf_type.string>
func.func private @f(%s: !s) -> !s { %c = "tf.ReadFile"(%s) : (!s) -> !s
return %c : !s }
func.func @main(%s: !s) -> (!s,!s) {
%c = "tf.PartitionedCall"(%s) {f = @f} : (!s) -> !s
"tf.WriteFile"(%s,%s) : (!s,!s) -> ()
%d = "tf.PartitionedCall"(%s) {f = @f} : (!s) -> !s
return %c,%d : !s,!s }
