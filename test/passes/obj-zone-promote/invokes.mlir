// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

obj.class @Link { obj.field @next : !obj.ref }
obj.class @One { obj.method "make" = @make_one }
obj.class @None { obj.method "make" = @make_none }
obj.class @More {
  obj.field @inner : !obj.ref
  obj.method "make" = @make_more
}
obj.class @Keeper { obj.method "make" = @make_and_keep }
obj.global @kept : !obj.ref

func.func private @make_one(%self: !obj.ref) -> !obj.ref {
  %link = obj.alloc @Link
  func.return %link : !obj.ref
}
func.func private @make_none(%self: !obj.ref) -> !obj.ref {
  %null = obj.null
  func.return %null : !obj.ref
}
func.func private @make_more(%self: !obj.ref) -> !obj.ref {
  %inner = obj.load %self[@More::@inner] : !obj.ref
  %rest = obj.invoke "make"(%inner) : (!obj.ref) -> !obj.ref
  %link = obj.materialize @Link(%rest : !obj.ref)
  func.return %link : !obj.ref
}
func.func private @make_and_keep(%self: !obj.ref) -> !obj.ref {
  %link = obj.alloc @Link
  obj.store_global %link, @kept : !obj.ref
  func.return %link : !obj.ref
}

// Each target that allocates takes the zone, and the other is called as it is.
// CHECK-DAG:   func.call @make_one.zoned(%{{.*}}, %{{.*}})
// CHECK-DAG:   func.call @make_none(%{{[^,]*}})
// CHECK-LABEL: @several_targets(
// CHECK:         func.call @{{.*}}(%outer, %zone
// EXEC: (0) allocates 0
// EXEC: (1) allocates 0
func.func @several_targets(%is_empty: i1) -> i1 {
  %one = obj.alloc stack @One
  %none = obj.alloc stack @None
  %last = arith.select %is_empty, %none, %one : !obj.ref
  %inner = obj.materialize stack @More(%last : !obj.ref)
  %more = obj.materialize stack @More(%inner : !obj.ref)
  %outer = arith.select %is_empty, %more, %inner : !obj.ref
  %list = obj.invoke "make"(%outer) : (!obj.ref) -> !obj.ref
  %next = obj.load %list[@Link::@next] : !obj.ref
  %is_long = obj.instance_of %next, @Link
  func.return %is_long : i1
}

// What one target publishes stays on the heap, and the other's result does not.
// EXEC: (0) allocates 0
// EXEC: (1) allocates 1
func.func @one_target_publishes(%keeps: i1) -> i1 {
  %one = obj.alloc stack @One
  %keeper = obj.alloc stack @Keeper
  %maker = arith.select %keeps, %keeper, %one : !obj.ref
  %list = obj.invoke "make"(%maker) : (!obj.ref) -> !obj.ref
  %is_link = obj.instance_of %list, @Link
  func.return %is_link : i1
}
