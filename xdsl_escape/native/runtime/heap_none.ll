; No collector: objects are cut from one arena, which is never reused.

@capacity = private global i64 0
@arena = private global ptr null
@used = private global i64 0

; The user's `xdsl_escape_user_alloc`, if there is one. The JIT cannot link a weak symbol.
@xdsl_escape_allocator = global ptr null

@full = private constant [86 x i8] c"error: out of memory: --gc none never collects, and stops at %lld MiB; try --gc boehm\00"

declare i32 @munmap(ptr, i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @getpagesize()
declare i64 @get_phys_pages()
declare i32 @madvise(ptr, i64, i32)

declare void @xdsl_escape_fail(ptr, i64, i64) noreturn
declare ptr @xdsl_escape_reserve_at_most(ptr)
declare ptr @xdsl_escape_or_stop(ptr, i64)

; It holds 8 GiB or half the machine's memory, so as to fill before the kernel kills anything.
define void @xdsl_escape_start_heap(ptr %stack_bottom) {
  %pages = call i64 @get_phys_pages()
  %page_bytes = call i32 @getpagesize()
  %wide_page_bytes = zext i32 %page_bytes to i64
  %physical = mul i64 %pages, %wide_page_bytes
  %half = lshr i64 %physical, 1
  %wanted = call i64 @llvm.umin.i64(i64 %half, i64 8589934592)
  store i64 %wanted, ptr @capacity
  %arena = call ptr @xdsl_escape_reserve_at_most(ptr @capacity)
  %capacity = load i64, ptr @capacity
  store ptr %arena, ptr @arena

  ; Page faults are most of the cost, so past the first 4 MiB it asks for MADV_HUGEPAGE.
  %rest = getelementptr i8, ptr %arena, i64 4194304
  %rest_bytes = sub i64 %capacity, 4194304
  call i32 @madvise(ptr %rest, i64 %rest_bytes, i32 14)
  ret void
}

define void @xdsl_escape_stop_heap() {
  %arena = load ptr, ptr @arena
  %capacity = load i64, ptr @capacity
  call i32 @munmap(ptr %arena, i64 %capacity)
  ret void
}

define void @xdsl_escape_attach_thread() {
  ret void
}

define ptr @xdsl_escape_alloc(i64 %bytes, i32 %has_references) {
  %allocator = load ptr, ptr @xdsl_escape_allocator
  %is_replaced = icmp ne ptr %allocator, null
  br i1 %is_replaced, label %theirs, label %ours
theirs:
  %given = call ptr %allocator(i64 %bytes, i32 signext %has_references)
  %their_object = call ptr @xdsl_escape_or_stop(ptr %given, i64 %bytes)
  ret ptr %their_object
ours:
  ; Looking first keeps a request that is too large from using up the rest.
  %capacity = load i64, ptr @capacity
  %used = load atomic i64, ptr @used monotonic, align 8
  %needed = call i64 @llvm.uadd.sat.i64(i64 %used, i64 %bytes)
  %may_fit = icmp ule i64 %needed, %capacity
  br i1 %may_fit, label %claim, label %stop
claim:
  %start = atomicrmw add ptr @used, i64 %bytes monotonic
  %end = call i64 @llvm.uadd.sat.i64(i64 %start, i64 %bytes)
  %fits = icmp ule i64 %end, %capacity
  br i1 %fits, label %cut, label %stop
cut:
  %arena = load ptr, ptr @arena
  %object = getelementptr i8, ptr %arena, i64 %start
  ret ptr %object
stop:
  %mebibytes = lshr i64 %capacity, 20
  call void @xdsl_escape_fail(ptr @full, i64 %mebibytes, i64 0)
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
