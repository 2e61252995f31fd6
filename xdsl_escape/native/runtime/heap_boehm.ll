; The Boehm-Demers-Weiser collector, from the system's libgc.

; Defined by the host. Unless it is zero, a collection is forced after that many requests.
@xdsl_escape_collect_every = external constant i64
@requests = private global i64 0

declare void @GC_set_stackbottom(ptr, ptr)
declare void @GC_set_warn_proc(ptr)
declare void @GC_ignore_warn_proc(ptr, i64)
declare void @GC_init()
declare i32 @GC_expand_hp(i64)
declare ptr @GC_malloc(i64)
declare ptr @GC_malloc_atomic(i64)
declare ptr @GC_malloc_uncollectable(i64)
declare void @GC_free(ptr)
declare void @GC_add_roots(ptr, ptr)
declare void @GC_gcollect()

declare ptr @xdsl_escape_or_stop(ptr, i64)

define void @xdsl_escape_start_heap(ptr %stack_bottom) {
  ; The collector would take the stack to be that of the process's first thread.
  %stack_base = alloca [2 x ptr]
  store ptr %stack_bottom, ptr %stack_base
  call void @GC_set_stackbottom(ptr null, ptr %stack_base)
  call void @GC_set_warn_proc(ptr @GC_ignore_warn_proc)
  call void @GC_init()
  call i32 @GC_expand_hp(i64 4194304)
  ret void
}

define private void @collect_if_due() alwaysinline {
  %period = load i64, ptr @xdsl_escape_collect_every
  %is_forced = icmp ne i64 %period, 0
  br i1 %is_forced, label %count, label %done
count:
  %earlier = atomicrmw add ptr @requests, i64 1 monotonic
  %phase = urem i64 %earlier, %period
  %is_due = icmp eq i64 %phase, 0
  br i1 %is_due, label %collect, label %done
collect:
  call void @GC_gcollect()
  br label %done
done:
  ret void
}

define ptr @xdsl_escape_alloc(i64 %bytes, i32 %has_references) {
  call void @collect_if_due()
  %is_scanned = icmp ne i32 %has_references, 0
  br i1 %is_scanned, label %scanned, label %plain
scanned:
  %cleared = call ptr @GC_malloc(i64 %bytes)
  %scanned_object = call ptr @xdsl_escape_or_stop(ptr %cleared, i64 %bytes)
  ret ptr %scanned_object
plain:
  %dirty = call ptr @GC_malloc_atomic(i64 %bytes)
  %plain_object = call ptr @xdsl_escape_or_stop(ptr %dirty, i64 %bytes)
  call void @llvm.memset.p0.i64(ptr %plain_object, i8 0, i64 %bytes, i1 false)
  ret ptr %plain_object
}

; Zeroed memory that the collector scans and never frees.
define ptr @xdsl_escape_alloc_scanned(i64 %bytes) {
  call void @collect_if_due()
  %memory = call ptr @GC_malloc_uncollectable(i64 %bytes)
  ret ptr %memory
}

define void @xdsl_escape_free_scanned(ptr %memory) {
  call void @GC_free(ptr %memory)
  ret void
}

define void @xdsl_escape_add_root(ptr %start, i64 %bytes) {
  %end = getelementptr i8, ptr %start, i64 %bytes
  call void @GC_add_roots(ptr %start, ptr %end)
  ret void
}
