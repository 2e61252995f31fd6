; The part of the runtime that is linked into each program and inlined: fast paths and counters,
; and what LLVM may assume about the rest.

; Defined by the host. When it is false, no counter is touched.
@xdsl_escape_counting = external constant i1

; The fields of `Counters`, and then the bytes that are in open zones now.
%counters = type { i64, i64, i64, i64, i64, i64 }
@xdsl_escape_counters = external global %counters

declare void @xdsl_escape_fail(ptr, i64, i64) noreturn nounwind cold

; Allocation. The second argument says whether the memory may hold references.

declare noalias nonnull align 8 ptr @xdsl_escape_alloc(i64, i32)
  nounwind willreturn memory(inaccessiblemem: readwrite)
  allockind("alloc,zeroed") allocsize(0) "alloc-family"="xdsl_escape"

declare noalias nonnull align 8 ptr @xdsl_escape_alloc_buffer(i64, i32)
  nounwind willreturn memory(inaccessiblemem: readwrite)
  allockind("alloc,uninitialized") allocsize(0) "alloc-family"="xdsl_escape_buffer"

declare void @xdsl_escape_free_buffer(ptr allocptr captures(none), i32)
  nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite)
  allockind("free") "alloc-family"="xdsl_escape_buffer"

; Adds to a counter, and gives its new value.
define private i64 @count(i32 %counter, i64 %amount) alwaysinline {
  %counting = load i1, ptr @xdsl_escape_counting
  br i1 %counting, label %add, label %skip
add:
  %cell = getelementptr i64, ptr @xdsl_escape_counters, i32 %counter
  %before = atomicrmw add ptr %cell, i64 %amount monotonic
  %after = add i64 %before, %amount
  ret i64 %after
skip:
  ret i64 0
}

define void @xdsl_escape_count_allocation(i64 %bytes) alwaysinline {
  call i64 @count(i32 0, i64 1)
  call i64 @count(i32 1, i64 %bytes)
  ret void
}

; The fields of a `Tally` for each allocating op. Only a run that is being profiled has these.
@xdsl_escape_tallies = external global [0 x [2 x i64]]

define void @xdsl_escape_tally(i64 %op, i64 %bytes) alwaysinline {
  %allocations = getelementptr [2 x i64], ptr @xdsl_escape_tallies, i64 %op, i64 0
  %total = getelementptr [2 x i64], ptr @xdsl_escape_tallies, i64 %op, i64 1
  atomicrmw add ptr %allocations, i64 1 monotonic
  atomicrmw add ptr %total, i64 %bytes monotonic
  ret void
}

; Monitors. See monitors.ll for the lock word.

declare i32 @xdsl_escape_held_once() nounwind willreturn speculatable memory(none)
declare void @xdsl_escape_lock_slowly(ptr, i32) nounwind
declare i1 @xdsl_escape_unlock_slowly(ptr, i32) nounwind

define void @xdsl_escape_lock(ptr %word) alwaysinline {
  call i64 @count(i32 2, i64 1)
  %held_once = call i32 @xdsl_escape_held_once()
  %attempt = cmpxchg ptr %word, i32 0, i32 %held_once acquire monotonic
  %won = extractvalue { i32, i1 } %attempt, 1
  br i1 %won, label %done, label %slow, !prof !0
slow:
  call void @xdsl_escape_lock_slowly(ptr %word, i32 %held_once)
  br label %done
done:
  ret void
}

; Gives false if this thread does not hold the lock.
define i1 @xdsl_escape_unlock(ptr %word) alwaysinline {
  %held_once = call i32 @xdsl_escape_held_once()
  %attempt = cmpxchg ptr %word, i32 %held_once, i32 0 release monotonic
  %released = extractvalue { i32, i1 } %attempt, 1
  br i1 %released, label %done, label %slow, !prof !0
slow:
  %was_held = call i1 @xdsl_escape_unlock_slowly(ptr %word, i32 %held_once)
  ret i1 %was_held
done:
  ret i1 true
}

; Zones. See zones.ll for the rest of the record.

%zone = type { ptr, i64, i64 } ; the next free byte, how many follow it, the bytes counted

declare noalias nonnull ptr @xdsl_escape_zone_open() nounwind
declare nonnull ptr @xdsl_escape_zone_grow(ptr, i64) nounwind
declare void @xdsl_escape_zone_free(ptr) nounwind

define nonnull ptr @xdsl_escape_zone_alloc(ptr %zone, i64 %bytes) alwaysinline {
  %counting = load i1, ptr @xdsl_escape_counting
  br i1 %counting, label %count, label %allocate
count:
  call i64 @count(i32 3, i64 1)
  %counted = getelementptr %zone, ptr %zone, i32 0, i32 2
  atomicrmw add ptr %counted, i64 %bytes monotonic
  %open_bytes = call i64 @count(i32 5, i64 %bytes)
  %peak = getelementptr %counters, ptr @xdsl_escape_counters, i32 0, i32 4
  atomicrmw umax ptr %peak, i64 %open_bytes monotonic
  br label %allocate
allocate:
  %room_cell = getelementptr %zone, ptr %zone, i32 0, i32 1
  %room = load i64, ptr %room_cell
  %fits = icmp ule i64 %bytes, %room
  br i1 %fits, label %bump, label %grow, !prof !0
bump:
  %object = load ptr, ptr %zone
  %next = getelementptr inbounds i8, ptr %object, i64 %bytes
  store ptr %next, ptr %zone
  %room_left = sub i64 %room, %bytes
  store i64 %room_left, ptr %room_cell
  ret ptr %object
grow:
  %first = call ptr @xdsl_escape_zone_grow(ptr %zone, i64 %bytes)
  ret ptr %first
}

define void @xdsl_escape_zone_close(ptr %zone) alwaysinline {
  %counted = getelementptr %zone, ptr %zone, i32 0, i32 2
  %bytes = load i64, ptr %counted
  %negated = sub i64 0, %bytes
  call i64 @count(i32 5, i64 %negated)
  call void @xdsl_escape_zone_free(ptr %zone)
  ret void
}

; The functions of libm that the lowering has no intrinsic for.

declare double @acosh(double)
define double @xdsl_escape_acosh(double %x) alwaysinline {
  %y = call double @acosh(double %x) #0
  ret double %y
}

declare double @asinh(double)
define double @xdsl_escape_asinh(double %x) alwaysinline {
  %y = call double @asinh(double %x) #0
  ret double %y
}

declare double @atanh(double)
define double @xdsl_escape_atanh(double %x) alwaysinline {
  %y = call double @atanh(double %x) #0
  ret double %y
}

declare double @cbrt(double)
define double @xdsl_escape_cbrt(double %x) alwaysinline {
  %y = call double @cbrt(double %x) #0
  ret double %y
}

declare double @erf(double)
define double @xdsl_escape_erf(double %x) alwaysinline {
  %y = call double @erf(double %x) #0
  ret double %y
}

declare double @expm1(double)
define double @xdsl_escape_expm1(double %x) alwaysinline {
  %y = call double @expm1(double %x) #0
  ret double %y
}

declare double @log1p(double)
define double @xdsl_escape_log1p(double %x) alwaysinline {
  %y = call double @log1p(double %x) #0
  ret double %y
}

; Left to itself, LLVM turns some powers into other functions, which round differently.
declare double @pow(double, double)
define double @xdsl_escape_powf(double %x, double %n) alwaysinline {
  %y = call double @pow(double %x, double %n) #0 nobuiltin
  ret double %y
}

attributes #0 = { nounwind willreturn memory(none) }

!0 = !{!"branch_weights", i32 2000, i32 1}
