// RUN: opt % --pipeline tf-executor-break-up-islands
//
// The call must wait for the write.
!s = tensor<!tf_type.string>
func.func private @f(%s: !s) -> !s { %g = tf_executor.graph { %c, %k = tf_executor.island wraps "tf.ReadFile"(%s) : (!s) -> !s
tf_executor.fetch %c : !s }
return %g : !s }
func.func @main(%s: !s) -> !s { %g = tf_executor.graph { %o, %k = tf_executor.island {
"tf.WriteFile"(%s,%s) : (!s,!s) -> ()
%d = "tf.PartitionedCall"(%s) {f = @f} : (!s) -> !s
tf_executor.yield %d : !s }
tf_executor.fetch %o : !s }
return %g : !s }
