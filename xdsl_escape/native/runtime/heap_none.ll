; No collector: objects are cut from one arena, which is never reused.

@capacity = private constant i64 4294967296
@arena = private global ptr null
@used = private global i64 0

@full = private constant [86 x i8] c"error: out of memory: --gc none never collects, and stops at %lld GiB; try --gc boehm\00"

declare ptr @calloc(i64, i64)
declare void @free(ptr)

declare void @xdsl_escape_fail(ptr, i64, i64) noreturn
declare ptr @xdsl_escape_reserve(i64)

define void @xdsl_escape_start_heap(ptr %stack_bottom) {
  %capacity = load i64, ptr @capacity
  %arena = call ptr @xdsl_escape_reserve(i64 %capacity)
  store ptr %arena, ptr @arena
  ret void
}

define ptr @xdsl_escape_alloc(i64 %bytes, i32 %has_references) {
  %capacity = load i64, ptr @capacity
  %start = atomicrmw add ptr @used, i64 %bytes monotonic
  %end = call i64 @llvm.uadd.sat.i64(i64 %start, i64 %bytes)
  %fits = icmp ule i64 %end, %capacity
  br i1 %fits, label %cut, label %stop
cut:
  %arena = load ptr, ptr @arena
  %object = getelementptr i8, ptr %arena, i64 %start
  ret ptr %object
stop:
  %gibibytes = lshr i64 %capacity, 30
  call void @xdsl_escape_fail(ptr @full, i64 %gibibytes, i64 0)
  unreachable
}

define ptr @xdsl_escape_alloc_scanned(i64 %bytes) {
  %memory = call ptr @calloc(i64 1, i64 %bytes)
  ret ptr %memory
}

define void @xdsl_escape_free_scanned(ptr %memory) {
  call void @free(ptr %memory)
  ret void
}

define void @xdsl_escape_add_root(ptr %start, i64 %bytes) {
  ret void
}
