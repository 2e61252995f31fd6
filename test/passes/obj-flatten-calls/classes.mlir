// RUN: xdsl-opt -p obj-flatten-calls,obj-verify,obj-partial-sroa %s | filecheck %s

obj.class @Quiet {
  obj.field @v : i64
  obj.method "get" = @quiet_get
}
obj.class @Loud extends @Quiet {
  obj.method "get" = @loud_get
}
obj.global @last : !obj.ref

func.func private @quiet_get(%self: !obj.ref) -> i64 {
  %v = obj.load %self[@Quiet::@v] : i64
  func.return %v : i64
}

func.func private @loud_get(%self: !obj.ref) -> i64 {
  obj.store_global %self, @last : !obj.ref
  %v = arith.constant 100 : i64
  func.return %v : i64
}

// CHECK-LABEL: func.func @get(%o: !obj.ref)
// CHECK-NEXT:  obj.invoke "get"(%o)
func.func @get(%o: !obj.ref) -> i64 {
  %v = obj.invoke "get"(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

// KNOWN MISS: the summary of @get joins both classes, so only inlining frees this object.
// EXEC: (5) allocates 1
func.func @another_class_leaks(%x: i64) -> i64 {
  %o = obj.materialize @Quiet(%x : i64)
  %v = func.call @get(%o) : (!obj.ref) -> i64
  func.return %v : i64
}
