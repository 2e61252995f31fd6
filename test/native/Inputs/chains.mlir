// Chains of small heap objects, among litter of the same sizes. An object that was freed too soon,
// given out twice or not cleared changes the sum.
obj.class @Box {
  obj.field @value : index
}
// Each of these fills its granules, and has a reference in its last word.
obj.class @Wrapper {
  obj.field @box : !obj.ref
}
obj.class @Link {
  obj.field @wrapper : !obj.ref
  obj.field @array : !obj.ref
  obj.field @next : !obj.ref
}
obj.global @litter : !obj.ref

func.func private @fresh_box() -> !obj.ref attributes {no_inline} {
  %box = obj.alloc @Box
  func.return %box : !obj.ref
}

// Its arrays are of every small size, and of some that are too large for a list.
func.func private @link(%i: index, %next: !obj.ref) -> !obj.ref attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %box = func.call @fresh_box() : () -> !obj.ref
  %zero = obj.load %box[@Box::@value] : index
  %value = arith.addi %zero, %i : index
  obj.store %value, %box[@Box::@value] : index
  %wrapper = obj.materialize @Wrapper(%box : !obj.ref)
  %last = arith.remui %i, %c40 : index
  %length = arith.addi %last, %c1 : index
  %array = obj.alloc_array %length : !obj.ref
  %other = obj.materialize @Box(%i : index)
  obj.store_element %other, %array[%last] : !obj.ref
  %link = obj.materialize @Link(%wrapper, %array, %next : !obj.ref, !obj.ref, !obj.ref)
  func.return %link : !obj.ref
}

// Gives n * (n - 1).
func.func @chain(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %chain = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %null) -> (!obj.ref) {
    %litter = func.call @link(%n, %null) : (index, !obj.ref) -> !obj.ref
    obj.store_global %litter, @litter : !obj.ref
    %link = func.call @link(%i, %rest) : (index, !obj.ref) -> !obj.ref
    scf.yield %link : !obj.ref
  }
  %end, %sum = scf.for %i = %c0 to %n step %c1 iter_args(%link = %chain, %total = %c0) -> (!obj.ref, index) {
    %wrapper = obj.load %link[@Link::@wrapper] : !obj.ref
    %box = obj.load %wrapper[@Wrapper::@box] : !obj.ref
    %array = obj.load %link[@Link::@array] : !obj.ref
    %length = obj.length %array
    %last = arith.subi %length, %c1 : index
    %other = obj.load_element %array[%last] : !obj.ref
    %first = obj.load %box[@Box::@value] : index
    %second = obj.load %other[@Box::@value] : index
    %both = arith.addi %first, %second : index
    %more = arith.addi %total, %both : index
    %next = obj.load %link[@Link::@next] : !obj.ref
    scf.yield %next, %more : !obj.ref, index
  }
  func.return %sum : index
}

func.func @wrapper() -> !obj.ref {
  %wrapper = obj.alloc @Wrapper
  func.return %wrapper : !obj.ref
}

func.func @array(%length: index) -> !obj.ref {
  %array = obj.alloc_array %length : i64
  func.return %array : !obj.ref
}

func.func @box(%value: index) -> !obj.ref {
  %box = obj.materialize @Box(%value : index)
  func.return %box : !obj.ref
}
