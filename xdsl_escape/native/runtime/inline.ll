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

; The same for an instance of a class. It is defined once the program has been optimised.
declare noalias nonnull align 8 ptr @xdsl_escape_alloc_object(i64, i32)
  nounwind willreturn memory(inaccessiblemem: readwrite)
  allockind("alloc,zeroed") allocsize(0) "alloc-family"="xdsl_escape"

declare noalias nonnull align 8 ptr @xdsl_escape_alloc_buffer(i64, i32)
  nounwind willreturn memory(inaccessiblemem: readwrite)
  allockind("alloc,uninitialized") allocsize(0) "alloc-family"="xdsl_escape_buffer"

declare void @xdsl_escape_free_buffer(ptr allocptr captures(none), i32)
  nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite)
  allockind("free") "alloc-family"="xdsl_escape_buffer"

; Makes no code. LLVM must then assume that any call may change the object, and so it does not carry
; the fields across a call, which would put them in every frame of a recursion.
define void @xdsl_escape_expose(ptr %object) alwaysinline {
  call void asm sideeffect "", "r"(ptr %object) nounwind
  ret void
}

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
declare void @xdsl_escape_move_further_entries(ptr, ptr) nounwind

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

; An object has been copied, lock word and all, and the copy takes its place.
define void @xdsl_escape_lock_moved(ptr %old_word, ptr %new_word) alwaysinline {
  %word = load i32, ptr %old_word
  %depth = and i32 %word, 511
  %is_all = icmp ne i32 %depth, 511
  br i1 %is_all, label %done, label %slow, !prof !0
slow:
  call void @xdsl_escape_move_further_entries(ptr %old_word, ptr %new_word)
  br label %done
done:
  ret void
}

; Zones. See zones.ll for the records and the slow paths.

%zone = type { ptr, ptr, i64, ptr, [96 x i8] }
%record = type { ptr, ptr, i64, ptr }
%shelf = type { ptr, i64 }

declare nonnull ptr @xdsl_escape_shelves() nounwind willreturn speculatable memory(none)
declare nonnull ptr @xdsl_escape_take_chunk(ptr, i64) nounwind
declare ptr @xdsl_escape_zone_grow(ptr, i64, i64) nounwind
declare void @xdsl_escape_zone_free(ptr, ptr) nounwind
declare void @xdsl_escape_free_chunks(ptr, ptr) nounwind

define nonnull ptr @xdsl_escape_zone_open() alwaysinline {
entry:
  %shelf = call ptr @xdsl_escape_shelves()
  %spare = load ptr, ptr %shelf
  %has_spare = icmp ne ptr %spare, null
  br i1 %has_spare, label %take, label %slow, !prof !0
take:
  %rest = load ptr, ptr %spare
  store ptr %rest, ptr %shelf
  %room_cell = getelementptr inbounds %shelf, ptr %shelf, i32 0, i32 1
  %room = load i64, ptr %room_cell
  %more_room = add i64 %room, 1
  store i64 %more_room, ptr %room_cell
  br label %start
slow:
  %new = call ptr @xdsl_escape_take_chunk(ptr %shelf, i64 0)
  br label %start
start:
  %zone = phi ptr [ %spare, %take ], [ %new, %slow ]
  %first = getelementptr inbounds %zone, ptr %zone, i32 0, i32 4
  call void @start_zone(ptr %zone, ptr %first, i64 96)
  ret ptr %zone
}

; The record needs only its four words. Unlike a chunk, the room has not been cleared.
define void @xdsl_escape_frame_zone_open(ptr %zone, ptr %room, i64 %bytes) alwaysinline {
  call void @start_zone(ptr %zone, ptr %room, i64 %bytes)
  %newest_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 3
  store ptr null, ptr %newest_cell
  ret void
}

define private void @start_zone(ptr %zone, ptr %first, i64 %bytes) alwaysinline {
  store ptr %first, ptr %zone
  %end = getelementptr inbounds i8, ptr %first, i64 %bytes
  %end_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 1
  store ptr %end, ptr %end_cell
  %origin = ptrtoint ptr %first to i64
  %bias = sub i64 0, %origin
  %bias_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 2
  store i64 %bias, ptr %bias_cell
  ret void
}

; Null if the zone would then hold more than `%cap` bytes. The memory is zero unless it is a frame's.
define ptr @xdsl_escape_zone_alloc(ptr %zone, i64 %bytes, i64 %cap) alwaysinline {
  %object = call ptr @cut(ptr %zone, i64 %bytes, i64 %cap, ptr @xdsl_escape_zone_grow)
  ret ptr %object
}

define ptr @xdsl_escape_frame_zone_alloc(ptr %zone, i64 %bytes, i64 %cap) alwaysinline {
  %object = call ptr @cut(ptr %zone, i64 %bytes, i64 %cap, ptr @grow_a_copy)
  ret ptr %object
}

; No call sees the record itself, so LLVM can keep it in registers.
define private ptr @grow_a_copy(ptr %zone, i64 %bytes, i64 %cap) alwaysinline {
  %copy = alloca %record
  %before = load %record, ptr %zone
  store %record %before, ptr %copy
  %object = call ptr @xdsl_escape_zone_grow(ptr %copy, i64 %bytes, i64 %cap)
  %after = load %record, ptr %copy
  store %record %after, ptr %zone
  ret ptr %object
}

define private ptr @cut(ptr %zone, i64 %bytes, i64 %cap, ptr %grow_zone) alwaysinline {
entry:
  %next = load ptr, ptr %zone, !tbaa !3
  %end_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 1
  %end = load ptr, ptr %end_cell, !tbaa !3
  %after = getelementptr i8, ptr %next, i64 %bytes
  %fits = icmp ule ptr %after, %end
  br i1 %fits, label %bump, label %grow, !prof !0
bump:
  %is_object = icmp ne ptr %next, null
  call void @llvm.assume(i1 %is_object)
  store ptr %after, ptr %zone, !tbaa !3
  br label %count
grow:
  %first = call ptr %grow_zone(ptr %zone, i64 %bytes, i64 %cap)
  %is_full = icmp eq ptr %first, null
  br i1 %is_full, label %refuse, label %count
refuse:
  ret ptr null
count:
  %object = phi ptr [ %next, %bump ], [ %first, %grow ]
  %counting = load i1, ptr @xdsl_escape_counting
  br i1 %counting, label %add, label %done
add:
  call i64 @count(i32 3, i64 1)
  %open_bytes = call i64 @count(i32 5, i64 %bytes)
  %peak = getelementptr %counters, ptr @xdsl_escape_counters, i32 0, i32 4
  atomicrmw umax ptr %peak, i64 %open_bytes monotonic
  br label %done
done:
  ret ptr %object
}

define private void @uncount_zone(ptr %zone) alwaysinline {
  %next = load ptr, ptr %zone
  %address = ptrtoint ptr %next to i64
  %bias_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 2
  %bias = load i64, ptr %bias_cell
  %held = add i64 %address, %bias
  %negated = sub i64 0, %held
  call i64 @count(i32 5, i64 %negated)
  ret void
}

; The clearing is volatile in both: the next objects there may be of other classes, and it is all
; that keeps their accesses after those of the last.
define void @xdsl_escape_frame_zone_close(ptr %zone, ptr %room, i64 %bytes, i1 %clears) alwaysinline {
entry:
  call void @uncount_zone(ptr %zone)
  %next = load ptr, ptr %zone
  %top = ptrtoint ptr %next to i64
  %bottom = ptrtoint ptr %room to i64
  %cut = sub i64 %top, %bottom
  %newest_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 3
  %newest = load ptr, ptr %newest_cell
  %is_alone = icmp eq ptr %newest, null
  br i1 %is_alone, label %alone, label %slow, !prof !0
alone:
  br i1 %clears, label %clear, label %done
slow:
  call void @xdsl_escape_free_chunks(ptr %newest, ptr %next)
  br label %clear
clear:
  %used = phi i64 [ %cut, %alone ], [ %bytes, %slow ]
  br label %line
line:
  %offset = phi i64 [ 0, %clear ], [ %further, %line ]
  %start = getelementptr inbounds i8, ptr %room, i64 %offset
  call void @llvm.memset.p0.i64(ptr align 8 %start, i8 0, i64 64, i1 true)
  %further = add i64 %offset, 64
  %has_more = icmp ult i64 %further, %used
  br i1 %has_more, label %line, label %done, !llvm.loop !4
done:
  ret void
}

define void @xdsl_escape_zone_close(ptr %zone) alwaysinline {
  call void @uncount_zone(ptr %zone)
  %shelf = call ptr @xdsl_escape_shelves()
  %room_cell = getelementptr inbounds %shelf, ptr %shelf, i32 0, i32 1
  %room = load i64, ptr %room_cell
  %has_room = icmp ne i64 %room, 0
  %newest_cell = getelementptr inbounds %zone, ptr %zone, i32 0, i32 3
  %newest = load ptr, ptr %newest_cell
  %is_alone = icmp eq ptr %newest, null
  %is_simple = and i1 %is_alone, %has_room
  br i1 %is_simple, label %shelve, label %slow, !prof !0
shelve:
  %objects = getelementptr inbounds %zone, ptr %zone, i32 0, i32 4
  call void @llvm.memset.p0.i64(ptr align 8 %objects, i8 0, i64 96, i1 true)
  %rest = load ptr, ptr %shelf
  store ptr %rest, ptr %zone
  store ptr %zone, ptr %shelf
  %less_room = sub i64 %room, 1
  store i64 %less_room, ptr %room_cell
  ret void
slow:
  call void @xdsl_escape_zone_free(ptr %shelf, ptr %zone)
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

; A zone's record is apart from all the kinds of cell that the lowering names.
!1 = !{!"xdsl_escape"}
!2 = !{!"zone", !1, i64 0}
!3 = !{!2, !2, i64 0}

!4 = distinct !{!4, !{!"llvm.loop.unroll.disable"}}
