// RUN: opt % -o %out.mlir
// RUN: opt %out.mlir
//
// A name may have a dash. Before `<` it is a dialect's, and `loc(...)` does not nest.
#one-half = 0.5
#mhlo = 1
!quant = i32
#inner = loc("a.py":1:2)
#outer = loc(callsite(#inner at "b.py":3:4))
func.func @main() {
  %0 = "x.y"() {a = {b = #one-half}, c = #mhlo<precision HIGH>, d = #outer, e = loc(#inner)} : () -> !quant<any>
  func.return
}
