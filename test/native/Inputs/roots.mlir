// Each kind of memory holds the only reference to a box, while far more than the collector's
// heap is allocated. A box that it failed to see would be reused, and so change its value.
obj.class @Box {
  obj.field @value : index
}
obj.class @Link {
  obj.field @next : !obj.ref
}
obj.global @global : !obj.ref
obj.global @litter : !obj.ref
"memref.global"() <{sym_name = "cells", type = memref<2x!obj.ref>, initial_value, sym_visibility = "private"}> : () -> ()

func.func private @box(%value: index) -> !obj.ref attributes {no_inline} {
  %box = obj.materialize @Box(%value : index)
  func.return %box : !obj.ref
}

func.func private @as_references(%bytes: memref<16xi8>) -> memref<1x!obj.ref> {
  %c8 = arith.constant 8 : index
  %view = memref.view %bytes[%c8][] : memref<16xi8> to memref<1x!obj.ref>
  func.return %view : memref<1x!obj.ref>
}

func.func private @fill(%links: !obj.ref, %nested: memref<memref<1x!obj.ref>>, %bytes: memref<16xi8>) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %seven = arith.constant 7 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %link = obj.load_element %links[%i] : !obj.ref
    %box = func.call @box(%seven) : (index) -> !obj.ref
    obj.store %box, %link[@Link::@next] : !obj.ref
  }
  %a = func.call @box(%seven) : (index) -> !obj.ref
  obj.store_global %a, @global : !obj.ref
  %b = func.call @box(%seven) : (index) -> !obj.ref
  %cells = memref.get_global @cells : memref<2x!obj.ref>
  memref.store %b, %cells[%c1] : memref<2x!obj.ref>
  %c = func.call @box(%seven) : (index) -> !obj.ref
  %inner = memref.alloc() : memref<1x!obj.ref>
  memref.store %c, %inner[%c0] : memref<1x!obj.ref>
  memref.store %inner, %nested[] : memref<memref<1x!obj.ref>>
  %d = func.call @box(%seven) : (index) -> !obj.ref
  %view = func.call @as_references(%bytes) : (memref<16xi8>) -> memref<1x!obj.ref>
  memref.store %d, %view[%c0] : memref<1x!obj.ref>
  func.return
}

func.func private @churn(%n: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %box = func.call @box(%c1) : (index) -> !obj.ref
    %link = obj.materialize @Link(%box : !obj.ref)
    obj.store_global %link, @litter : !obj.ref
  }
  func.return
}

func.func private @show(%box: !obj.ref) {
  %value = obj.load %box[@Box::@value] : index
  printf.print_format "{}", %value : index
  func.return
}

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zone = obj.zone_open
  %in_frame = obj.alloc stack @Link
  %in_zone = obj.alloc zone(%zone) @Link
  %copied = obj.copy %in_zone
  %links = obj.materialize_array [%in_frame, %in_zone, %copied] : !obj.ref
  %nested = memref.alloc() : memref<memref<1x!obj.ref>>
  %bytes = memref.alloc() : memref<16xi8>
  func.call @fill(%links, %nested, %bytes) : (!obj.ref, memref<memref<1x!obj.ref>>, memref<16xi8>) -> ()
  func.call @churn(%n) : (index) -> ()

  scf.for %i = %c0 to %c3 step %c1 {
    %link = obj.load_element %links[%i] : !obj.ref
    %box = obj.load %link[@Link::@next] : !obj.ref
    func.call @show(%box) : (!obj.ref) -> ()
  }
  %a = obj.load_global @global : !obj.ref
  func.call @show(%a) : (!obj.ref) -> ()
  %cells = memref.get_global @cells : memref<2x!obj.ref>
  %b = memref.load %cells[%c1] : memref<2x!obj.ref>
  func.call @show(%b) : (!obj.ref) -> ()
  %inner = memref.load %nested[] : memref<memref<1x!obj.ref>>
  %c = memref.load %inner[%c0] : memref<1x!obj.ref>
  func.call @show(%c) : (!obj.ref) -> ()
  %view = func.call @as_references(%bytes) : (memref<16xi8>) -> memref<1x!obj.ref>
  %d = memref.load %view[%c0] : memref<1x!obj.ref>
  func.call @show(%d) : (!obj.ref) -> ()
  func.return
}
