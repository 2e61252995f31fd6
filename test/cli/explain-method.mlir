// RUN: xdsl-escape explain %s -p obj-inline,obj-partial-sroa | filecheck %s
// RUN: xdsl-escape explain %s | filecheck %s --check-prefix=DROPPED

// DROPPED:     %new = obj.materialize @Box in @next: replaced
// DROPPED-NOT: kept

// The class keeps its method, but the copy that is left in it decides nothing.
// CHECK:      %new = obj.materialize @Box in @next: replaced
// CHECK-NEXT:   kept on the heap in @next
// CHECK-NEXT:     explain: no public function leads to this copy
// CHECK-NEXT:   replaced in @main
obj.class @Box {
  obj.field @item : i64
  obj.method "next" = @next
}
func.func private @next(%self: !obj.ref) -> !obj.ref {
  %item = obj.load %self[@Box::@item] : i64
  %new = obj.materialize @Box(%item : i64)
  func.return %new : !obj.ref
}
func.func @main(%n: i64) -> i64 {
  %a = obj.materialize @Box(%n : i64)
  %b = obj.invoke "next"(%a) : (!obj.ref) -> !obj.ref
  %item = obj.load %b[@Box::@item] : i64
  func.return %item : i64
}
