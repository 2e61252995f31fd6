// A stack of numbers that only a global keeps alive between calls.
obj.class @Node {
  obj.field @value : i64
  obj.field @next : !obj.ref
}
obj.global @top : !obj.ref

func.func private @node(%value: i64, %next: !obj.ref) -> !obj.ref attributes {no_inline} {
  %node = obj.materialize @Node(%value, %next : i64, !obj.ref)
  func.return %node : !obj.ref
}
func.func @box(%value: i64) -> !obj.ref {
  %null = obj.null
  %box = func.call @node(%value, %null) : (i64, !obj.ref) -> !obj.ref
  func.return %box : !obj.ref
}
func.func @unbox(%box: !obj.ref) -> i64 {
  obj.lock %box
  %value = obj.load %box[@Node::@value] : i64
  obj.unlock %box
  func.return %value : i64
}
func.func @push(%value: i64) {
  %next = obj.load_global @top : !obj.ref
  %node = func.call @node(%value, %next) : (i64, !obj.ref) -> !obj.ref
  obj.store_global %node, @top : !obj.ref
  func.return
}
func.func @pop() -> i64 {
  %node = obj.load_global @top : !obj.ref
  %next = obj.load %node[@Node::@next] : !obj.ref
  obj.store_global %next, @top : !obj.ref
  %value = obj.load %node[@Node::@value] : i64
  func.return %value : i64
}
func.func @main(%n: i64) -> i64 {
  func.call @push(%n) : (i64) -> ()
  %top = func.call @pop() : () -> i64
  func.return %top : i64
}
