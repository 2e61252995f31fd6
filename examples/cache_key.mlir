// A one-entry cache. Every lookup builds a key and reads it afterwards, but only a miss publishes
// it. One lookup in 100 misses, and only those allocate.
obj.class @Key {
  obj.field @page : i64
}
obj.global @cached : !obj.ref

func.func @main(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %page_size = arith.constant 100 : i64
  %true = arith.constant true
  %null = obj.null

  %total = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> (i64) : i64 {
    %page = arith.divui %i, %page_size : i64
    %key = obj.alloc @Key
    obj.store %page, %key[@Key::@page] : i64

    %entry = obj.load_global @cached : !obj.ref
    %empty = obj.same %entry, %null
    %miss = scf.if %empty -> (i1) {
      scf.yield %true : i1
    } else {
      %have = obj.load %entry[@Key::@page] : i64
      %want = obj.load %key[@Key::@page] : i64
      %differs = arith.cmpi ne, %have, %want : i64
      scf.yield %differs : i1
    }
    scf.if %miss {
      obj.store_global %key, @cached : !obj.ref
    }

    // Here the key has escaped on one path and not on the other.
    %used = obj.load %key[@Key::@page] : i64
    %next = arith.addi %sum, %used : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}
