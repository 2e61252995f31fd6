// Every obj op. Each function prints what it finds, and the engines must print the same.
obj.class @Shape {
  obj.field @visible : i1
  obj.field @id : i64
  obj.method "describe" = @describe_shape
}
obj.class @Other {}
obj.class @Circle extends @Shape {
  obj.field @tag : i8
  obj.field @radius : f32
  obj.field @wide : i128
  obj.field @next : !obj.ref
  obj.method "describe" = @describe_circle
}
obj.class @Ring extends @Circle {}
obj.class @Square extends @Shape {
  obj.field @corners : memref<?xi64>
}
obj.global @last : !obj.ref
obj.global @seed : index = 42
obj.global @scale : f32 = 1.5

func.func private @describe_shape(%self: !obj.ref, %extra: memref<?xi64>) -> (i64, i64) {
  %c1 = arith.constant 1 : index
  %id = obj.load %self[@Shape::@id] : i64
  %second = memref.load %extra[%c1] : memref<?xi64>
  func.return %id, %second : i64, i64
}

func.func private @describe_circle(%self: !obj.ref, %extra: memref<?xi64>) -> (i64, i64) {
  %id, %second = func.call @describe_shape(%self, %extra) : (!obj.ref, memref<?xi64>) -> (i64, i64)
  func.return %second, %id : i64, i64
}

func.func private @classify(%x: !obj.ref) attributes {no_inline} {
  %shape = obj.instance_of %x, @Shape
  %circle = obj.instance_of %x, @Circle
  %exactly = obj.instance_of exact %x, @Circle
  %other = obj.instance_of %x, @Other
  %reals = obj.is_array %x : f64
  %indices = obj.is_array %x : index
  %integers = obj.is_array %x : i64
  printf.print_format "{} {} {} {} {} {} {}\n", %shape : i1, %circle : i1, %exactly : i1, %other : i1, %reals : i1, %indices : i1, %integers : i1
  func.return
}

func.func private @show(%x: !obj.ref) attributes {no_inline} {
  %visible = obj.load %x[@Shape::@visible] : i1
  %id = obj.load %x[@Shape::@id] : i64
  %tag = obj.load %x[@Circle::@tag] : i8
  %radius = obj.load %x[@Circle::@radius] : f32
  %wide = obj.load %x[@Circle::@wide] : i128
  %next = obj.load %x[@Circle::@next] : !obj.ref
  %loops = obj.same %next, %x
  printf.print_format "{} {} {} {} {} {}\n", %visible : i1, %id : i64, %tag : i8, %radius : f32, %wide : i128, %loops : i1
  func.return
}

func.func private @show_bytes(%a: !obj.ref) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = obj.length %a
  scf.for %i = %c0 to %length step %c1 {
    %byte = obj.load_element %a[%i] : i8
    printf.print_format "{} ", %byte : i8
  }
  printf.print_format "({})\n", %length : index
  func.return
}

func.func private @types() {
  %c2 = arith.constant 2 : index
  %null = obj.null
  %shape = obj.alloc @Shape
  %circle = obj.alloc @Circle
  %ring = obj.alloc stack @Ring
  %square = obj.alloc @Square
  %other = obj.alloc @Other
  %reals = obj.alloc_array %c2 : f64
  %indices = obj.materialize_array [%c2] : index
  %all = obj.materialize_array [%null, %shape, %circle, %ring, %square, %other, %reals, %indices] : !obj.ref
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = obj.length %all
  %extra = memref.alloc(%c2) : memref<?xi64>
  %seven = arith.constant 7 : i64
  memref.store %seven, %extra[%c1] : memref<?xi64>
  obj.store %extra, %square[@Square::@corners] : memref<?xi64>
  scf.for %i = %c0 to %count step %c1 {
    %x = obj.load_element %all[%i] : !obj.ref
    func.call @classify(%x) : (!obj.ref) -> ()
    %is_shape = obj.instance_of %x, @Shape
    scf.if %is_shape {
      %corners = obj.load %square[@Square::@corners] : memref<?xi64>
      %first, %second = obj.invoke "describe"(%x, %corners) : (!obj.ref, memref<?xi64>) -> (i64, i64)
      printf.print_format "described {} {}\n", %first : i64, %second : i64
    }
  }
  func.return
}

func.func private @fields_and_copies() {
  %true = arith.constant true
  %id = arith.constant -5 : i64
  %tag = arith.constant -128 : i8
  %radius = obj.load_global @scale : f32
  %wide = arith.constant -170141183460469231731687303715884105728 : i128
  %none = obj.load_global @last : !obj.ref
  %circle = obj.materialize @Circle(%true, %id, %tag, %radius, %wide, %none : i1, i64, i8, f32, i128, !obj.ref)
  obj.store %circle, %circle[@Circle::@next] : !obj.ref
  obj.store_global %circle, @last : !obj.ref
  obj.lock %circle
  %last = obj.load_global @last : !obj.ref
  func.call @show(%last) : (!obj.ref) -> ()
  %zone = obj.zone_open
  %on_heap = obj.copy %last
  %on_stack = obj.copy stack %on_heap
  %in_zone = obj.copy zone(%zone) %on_stack
  func.call @show(%in_zone) : (!obj.ref) -> ()
  func.call @classify(%in_zone) : (!obj.ref) -> ()
  obj.zone_close %zone
  obj.unlock %circle
  func.return
}

func.func private @arrays() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %seed = obj.load_global @seed : index
  %length = arith.muli %seed, %c5 : index
  %bytes = obj.alloc_array %length : i8
  scf.for %i = %c0 to %length step %c1 {
    %byte = arith.index_cast %i : index to i8
    obj.store_element %byte, %bytes[%i] : i8
  }
  obj.copy_elements %bytes[%c0], %bytes[%c1], %c5 : i8
  obj.copy_elements %bytes[%seed], %bytes[%c5], %seed : i8
  obj.copy_elements %bytes[%length], %bytes[%length], %c0 : i8
  // Too long for a slot.
  %copy = obj.copy stack %bytes
  func.call @show_bytes(%copy) : (!obj.ref) -> ()
  %empty = obj.alloc_array %c0 : i8
  %also_empty = obj.copy %empty
  func.call @show_bytes(%also_empty) : (!obj.ref) -> ()
  func.return
}

// A slot is cleared at each use, lock and all.
func.func private @slots() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %mark = arith.constant 9 : i8
  scf.for %i = %c0 to %c3 step %c1 {
    %circle = obj.alloc stack @Circle
    %bytes = obj.alloc_array stack %c3 : i8
    obj.store_element %mark, %bytes[%i] : i8
    %copy = obj.copy stack %bytes
    func.call @show(%circle) : (!obj.ref) -> ()
    func.call @show_bytes(%copy) : (!obj.ref) -> ()
    obj.store %mark, %circle[@Circle::@tag] : i8
    obj.lock %circle
  }
  func.return
}

// Objects of growing size, in two zones at once, fill many chunks and do not overlap.
func.func private @zones() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 200 : index
  %outer = obj.zone_open
  %all = obj.alloc_array zone(%outer) %count : !obj.ref
  scf.for %i = %c0 to %count step %c1 {
    %inner = obj.zone_open
    %length = arith.addi %i, %c1 : index
    %scratch = obj.alloc_array zone(%inner) %length : index
    obj.store_element %i, %scratch[%i] : index
    %kept = obj.copy zone(%outer) %scratch
    obj.store_element %kept, %all[%i] : !obj.ref
    obj.zone_close %inner
  }
  scf.for %i = %c0 to %count step %c1 {
    %kept = obj.load_element %all[%i] : !obj.ref
    %first = obj.load_element %kept[%c0] : index
    %last = obj.load_element %kept[%i] : index
    printf.print_format "{}:{} ", %first : index, %last : index
  }
  obj.zone_close %outer
  func.return
}

func.func @main() {
  func.call @types() : () -> ()
  func.call @fields_and_copies() : () -> ()
  func.call @arrays() : () -> ()
  func.call @slots() : () -> ()
  func.call @zones() : () -> ()
  func.return
}
