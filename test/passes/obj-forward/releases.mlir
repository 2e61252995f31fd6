// RUN: xdsl-opt -p obj-forward,obj-verify %s | filecheck %s

// A store that nothing reads may still be what lets an object go.
obj.class @Link {
  obj.field @data : !obj.ref
  obj.field @count : index
}
func.func private @large(%n: index) -> !obj.ref {
  %array = obj.alloc_array %n : i64
  func.return %array : !obj.ref
}

// CHECK-LABEL: @drops_its_payload(
// CHECK:         obj.store %null
// CHECK-NEXT:    func.call @large
func.func @drops_its_payload(%n: index) -> index {
  %null = obj.null
  %data = func.call @large(%n) : (index) -> !obj.ref
  %link = obj.materialize @Link(%data, %n : !obj.ref, index)
  obj.store %null, %link[@Link::@data] : !obj.ref
  %more = func.call @large(%n) : (index) -> !obj.ref
  %count = obj.load %link[@Link::@count] : index
  func.return %count : index
}

// CHECK-LABEL: @never_holds_its_payload(
// CHECK-NOT:     obj.store
// CHECK:         func.return
func.func @never_holds_its_payload(%n: index) -> index {
  %null = obj.null
  %data = func.call @large(%n) : (index) -> !obj.ref
  %link = obj.alloc @Link
  obj.store %data, %link[@Link::@data] : !obj.ref
  obj.store %null, %link[@Link::@data] : !obj.ref
  %more = func.call @large(%n) : (index) -> !obj.ref
  %count = obj.load %link[@Link::@count] : index
  func.return %count : index
}

// CHECK-LABEL: @makes_room_for_the_next(
// CHECK:         obj.store %null
// CHECK-NEXT:    func.call @large
func.func @makes_room_for_the_next(%n: index, %old: !obj.ref) -> !obj.ref {
  %null = obj.null
  %link = obj.materialize @Link(%old, %n : !obj.ref, index)
  obj.store %null, %link[@Link::@data] : !obj.ref
  %next = func.call @large(%n) : (index) -> !obj.ref
  obj.store %next, %link[@Link::@data] : !obj.ref
  func.return %link : !obj.ref
}

// CHECK-LABEL: @allocates_little_in_between(
// CHECK-NOT:     obj.store %null
// CHECK:         obj.store %next
func.func @allocates_little_in_between(%n: index, %old: !obj.ref) -> !obj.ref {
  %null = obj.null
  %link = obj.materialize @Link(%old, %n : !obj.ref, index)
  obj.store %null, %link[@Link::@data] : !obj.ref
  %next = obj.alloc @Link
  obj.store %next, %link[@Link::@data] : !obj.ref
  func.return %link : !obj.ref
}
