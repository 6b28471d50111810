// RUN: convert % -o %out.pbtxt
//
// Control flow around a ref becomes RefEnter and its kin, and no T is a ref type.
!ref = tensor<!tf_type.int32ref>
func.func @main() {
  tf_executor.graph {
    %v, %cv = tf_executor.island wraps "tf.VariableV2"() {container = "", shape = #tf_type.shape<>, shared_name = ""} : () -> !ref loc("v")
    %next, %token, %cn = tf_executor.NextIteration.Source : !ref loc("source")
    %in, %ci = tf_executor.Enter %v frame "loop" : !ref {T = !tf_type.int32ref} loc("enter")
    %now, %index, %cm = tf_executor.Merge %in, %next : !ref loc("merge")
    %more, %cb = tf_executor.island wraps "tf.Cast"(%now) : (!ref) -> tensor<i1> loc("more")
    %go, %cl = tf_executor.LoopCond %more : tensor<i1> loc("cond")
    %done, %again, %cs = tf_executor.Switch %now, %go : !ref loc("switch")
    %out, %ce = tf_executor.Exit %done : !ref loc("exit")
    %less, %ca = tf_executor.island wraps "tf.AssignSub"(%again, %again) : (!ref, !ref) -> !ref loc("clear")
    tf_executor.NextIteration.Sink[%token] %less : !ref loc("next")
    tf_executor.fetch
  }
  func.return
}
