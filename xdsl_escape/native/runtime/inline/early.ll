; The part of the runtime that is optimised with each program: fast paths and counters, and what
; LLVM may assume about the rest. It is joined with bump.ll.

; The compiler defines it. When it is false, no counter is touched.
@xdsl_escape_counting = external constant i1

; The `Counters` of runtime.h.
@xdsl_escape_counters = external global [10 x i64]

; LLVM would price each check as a call that runs, and refuse to inline most small methods. This
; price makes a check free: it pays back the comparison and the branch.
declare void @xdsl_escape_fail(ptr, i64, i64) noreturn nounwind cold "call-inline-cost"="-10"

; RISC-V wants an `int` that is passed to C to fill its register with its sign.
declare void @xdsl_escape_print_char(i32 signext)
declare void @xdsl_escape_print_float(double, i32 signext)

; Allocation

; It takes the size, the type id, and whether a pointer just past the end must keep the object alive.
; late.ll defines it once the program has been optimised. It reads memory, as a collection does, so
; that LLVM neither delays nor drops a store that lets an object go.
declare noalias nonnull align 8 ptr @xdsl_escape_alloc(i64, i32, i1)
  nounwind willreturn memory(read, argmem: none, inaccessiblemem: readwrite)
  allockind("alloc,zeroed") allocsize(0) "alloc-family"="xdsl_escape"

; The second argument of these says whether the buffer may hold references.
declare noalias nonnull align 8 ptr @xdsl_escape_alloc_buffer(i64, i32 signext)
  nounwind willreturn memory(inaccessiblemem: readwrite)
  allockind("alloc,uninitialized") allocsize(0) "alloc-family"="xdsl_escape_buffer"

declare void @xdsl_escape_free_buffer(ptr allocptr captures(none), i32 signext)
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

; Monitors. See monitors.c for the lock word.

declare i32 @xdsl_escape_held_once() nounwind willreturn speculatable memory(none)
declare void @xdsl_escape_lock_slowly(ptr, i32 signext) nounwind
declare i1 @xdsl_escape_unlock_slowly(ptr, i32 signext) nounwind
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

; Identity hashes. See identity.py for the serial number that shares a word with the type id.

@xdsl_escape_serials_taken = external global i64

define i32 @xdsl_escape_serial_of(ptr %object, i32 %id_bits, i32 %serial_count) alwaysinline {
entry:
  %word = load atomic i32, ptr %object monotonic, align 8
  %known = lshr i32 %word, %id_bits
  %has_one = icmp ne i32 %known, 0
  br i1 %has_one, label %done, label %take, !prof !5
take:
  %taken = atomicrmw add ptr @xdsl_escape_serials_taken, i64 1 monotonic
  %period = zext i32 %serial_count to i64
  %wrapped = urem i64 %taken, %period
  %last = trunc i64 %wrapped to i32
  %new = add i32 %last, 1
  %shifted = shl i32 %new, %id_bits
  %numbered = or i32 %word, %shifted
  %attempt = cmpxchg ptr %object, i32 %word, i32 %numbered monotonic monotonic
  ; Another thread may have asked first.
  %found = extractvalue { i32, i1 } %attempt, 0
  %won = extractvalue { i32, i1 } %attempt, 1
  %theirs = lshr i32 %found, %id_bits
  %settled = select i1 %won, i32 %new, i32 %theirs
  br label %done
done:
  %serial = phi i32 [ %known, %entry ], [ %settled, %take ]
  ret i32 %serial
}

; Zones. See builtin/zones.c. A collection may clear the limit and the link at any moment.

; The header, cursor, limit, start, link and span, and the objects and bytes that are counted.
%zone = type { i64, ptr, ptr, ptr, ptr, ptr, i64, i64 }

declare nonnull ptr @xdsl_escape_zone_open_slowly() nounwind
declare nonnull ptr @xdsl_escape_zone_alloc_slowly(ptr, i64, i32 signext, i1 zeroext) nounwind
declare void @xdsl_escape_zone_disown(ptr) nounwind
declare void @xdsl_escape_zone_close_slowly(ptr) nounwind

define nonnull ptr @xdsl_escape_zone_open() alwaysinline {
entry:
  %mutator = call ptr @xdsl_escape_quick_mutator()
  %is_quick = icmp ne ptr %mutator, null
  br i1 %is_quick, label %look, label %slow, !prof !0
look:
  %spare_field = getelementptr inbounds %mutator, ptr %mutator, i32 0, i32 5
  %spare = load volatile ptr, ptr %spare_field, !tbaa !3
  %has_spare = icmp ne ptr %spare, null
  br i1 %has_spare, label %take, label %slow, !prof !0
take:
  %link_field = getelementptr inbounds %zone, ptr %spare, i32 0, i32 4
  %rest = load volatile ptr, ptr %link_field, !tbaa !3
  store volatile ptr %rest, ptr %spare_field, !tbaa !3
  store volatile ptr null, ptr %link_field, !tbaa !3
  ret ptr %spare
slow:
  %new = call ptr @xdsl_escape_zone_open_slowly()
  ret ptr %new
}

define nonnull ptr @xdsl_escape_zone_alloc(ptr %zone, i64 %bytes, i32 %type, i1 %is_padded) alwaysinline {
entry:
  %cursor_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 1
  %limit_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 2
  %is_short = call i1 @xdsl_escape_is_short(i64 %bytes)
  br i1 %is_short, label %measure, label %other, !prof !0
measure:
  %size = call i64 @xdsl_escape_cell_bytes(i64 %bytes, i1 %is_padded)
  %cursor = load ptr, ptr %cursor_field, !tbaa !3
  %cell = call ptr @xdsl_escape_hold(ptr %cursor)
  %limit = load volatile ptr, ptr %limit_field, !tbaa !3
  %after = getelementptr i8, ptr %cell, i64 %size
  %fits = icmp ule ptr %after, %limit
  br i1 %fits, label %bump, label %grow, !prof !0
bump:
  %bumped = call ptr @xdsl_escape_publish(ptr %cell, i64 %size, i32 %type, i1 %is_padded)
  br label %advance
grow:
  %first = call ptr @xdsl_escape_zone_alloc_slowly(ptr %zone, i64 %bytes, i32 %type, i1 %is_padded)
  %moved = load ptr, ptr %cursor_field, !tbaa !3
  br label %advance
advance:
  %short = phi ptr [ %bumped, %bump ], [ %first, %grow ]
  %next = phi ptr [ %after, %bump ], [ %moved, %grow ]
  call void @xdsl_escape_clear_fields(ptr %short, i64 %bytes)
  ; With this store last, LLVM can carry the cursor to the next allocation in a register.
  store ptr %next, ptr %cursor_field, !tbaa !3
  br label %done
other:
  %given = call ptr @xdsl_escape_zone_alloc_slowly(ptr %zone, i64 %bytes, i32 %type, i1 %is_padded)
  br label %done
done:
  %object = phi ptr [ %short, %advance ], [ %given, %other ]
  call void @count_in_zone(ptr %zone, i64 %bytes)
  ret ptr %object
}

define void @xdsl_escape_zone_release(ptr %zone) alwaysinline {
  call void @uncount_zone(ptr %zone, i1 true)
  call void @xdsl_escape_zone_disown(ptr %zone)
  ret void
}

define void @xdsl_escape_zone_close(ptr %zone) alwaysinline {
entry:
  call void @uncount_zone(ptr %zone, i1 false)
  ; The next objects here may be of other classes. Only this keeps their accesses after the last's.
  call void asm sideeffect "", "~{memory}"() nounwind
  %mutator = call ptr @xdsl_escape_quick_mutator()
  %is_quick = icmp ne ptr %mutator, null
  br i1 %is_quick, label %look, label %slow, !prof !0
look:
  %cursor_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 1
  %limit_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 2
  %start_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 3
  %link_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 4
  %owned = load volatile ptr, ptr %link_field, !tbaa !3
  %owns_no_more = icmp eq ptr %owned, null
  br i1 %owns_no_more, label %measure, label %slow, !prof !0
measure:
  %cursor = load ptr, ptr %cursor_field, !tbaa !3
  %end = call ptr @xdsl_escape_hold(ptr %cursor)
  %limit = load volatile ptr, ptr %limit_field, !tbaa !3
  %has_span = icmp ne ptr %limit, null
  br i1 %has_span, label %rewind, label %shelve, !prof !0
rewind:
  %start = load ptr, ptr %start_field, !tbaa !3
  store ptr %start, ptr %cursor_field, !tbaa !3
  %first = call ptr @xdsl_escape_tag_of(ptr %start)
  br label %clear
clear:
  %tags = phi ptr [ %first, %rewind ], [ %next_tags, %clear ]
  %cells = phi ptr [ %start, %rewind ], [ %next_cells, %clear ]
  store volatile <16 x i8> zeroinitializer, ptr %tags, align 1, !tbaa !3
  %next_tags = getelementptr i8, ptr %tags, i64 16
  %next_cells = getelementptr i8, ptr %cells, i64 256
  %has_more = icmp ult ptr %next_cells, %end
  br i1 %has_more, label %clear, label %cleared, !llvm.loop !4
cleared:
  call ptr @xdsl_escape_hold(ptr %end)
  br label %shelve
shelve:
  %spare_field = getelementptr inbounds %mutator, ptr %mutator, i32 0, i32 5
  %rest = load volatile ptr, ptr %spare_field, !tbaa !3
  store volatile ptr %rest, ptr %link_field, !tbaa !3
  store volatile ptr %zone, ptr %spare_field, !tbaa !3
  ret void
slow:
  call void @xdsl_escape_zone_close_slowly(ptr %zone)
  ret void
}

; A zone that starts in a frame: its cursor, its limit, and the real zone that follows or null.
%frame_zone = type { ptr, ptr, ptr }

define void @xdsl_escape_frame_zone_open(ptr %record, ptr %room, i64 %bytes) alwaysinline {
entry:
  ; The next objects here may be of other classes. Only this keeps their accesses after the last's.
  call void asm sideeffect "", "r,~{memory}"(ptr %room) nounwind
  %limit_field = getelementptr inbounds %frame_zone, ptr %record, i32 0, i32 1
  %zone_field = getelementptr inbounds %frame_zone, ptr %record, i32 0, i32 2
  %limit = getelementptr inbounds i8, ptr %room, i64 %bytes
  store ptr %room, ptr %record
  store ptr %limit, ptr %limit_field
  store ptr null, ptr %zone_field
  %counting = load i1, ptr @xdsl_escape_counting
  br i1 %counting, label %open, label %done
open:
  %zone = call ptr @xdsl_escape_zone_open()
  store ptr %zone, ptr %zone_field
  br label %done
done:
  ret void
}

define nonnull ptr @xdsl_escape_frame_zone_alloc(ptr %record, i64 %bytes, i32 %type) alwaysinline {
entry:
  %limit_field = getelementptr inbounds %frame_zone, ptr %record, i32 0, i32 1
  %zone_field = getelementptr inbounds %frame_zone, ptr %record, i32 0, i32 2
  %cursor = load ptr, ptr %record
  %limit = load ptr, ptr %limit_field
  %known = load ptr, ptr %zone_field
  %after = getelementptr i8, ptr %cursor, i64 %bytes
  %fits = icmp ule ptr %after, %limit
  br i1 %fits, label %bump, label %full, !prof !5
bump:
  store ptr %after, ptr %record
  %header = zext i32 %type to i64
  store i64 %header, ptr %cursor
  call void @count_in_zone(ptr %known, i64 %bytes)
  br label %done
full:
  ; No later object may be in the room, since it could refer to this one.
  store ptr %limit, ptr %record
  %is_open = icmp ne ptr %known, null
  br i1 %is_open, label %overflow, label %open
open:
  %new = call ptr @xdsl_escape_zone_open()
  store ptr %new, ptr %zone_field
  br label %overflow
overflow:
  %zone = phi ptr [ %known, %full ], [ %new, %open ]
  %outside = call ptr @xdsl_escape_zone_alloc(ptr %zone, i64 %bytes, i32 %type, i1 false)
  br label %done
done:
  %object = phi ptr [ %cursor, %bump ], [ %outside, %overflow ]
  %fields = getelementptr inbounds i8, ptr %object, i64 8
  %rest = sub i64 %bytes, 8
  call void @llvm.memset.p0.i64(ptr align 8 %fields, i8 0, i64 %rest, i1 false)
  ret ptr %object
}

define void @xdsl_escape_frame_zone_close(ptr %record) alwaysinline {
entry:
  %zone_field = getelementptr inbounds %frame_zone, ptr %record, i32 0, i32 2
  %zone = load ptr, ptr %zone_field
  %is_open = icmp ne ptr %zone, null
  br i1 %is_open, label %close, label %done
close:
  call void @xdsl_escape_zone_close(ptr %zone)
  br label %done
done:
  ret void
}

define private void @count_in_zone(ptr %zone, i64 %bytes) alwaysinline {
  %counting = load i1, ptr @xdsl_escape_counting
  br i1 %counting, label %add, label %done
add:
  %totals_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 6
  %totals = load <2 x i64>, ptr %totals_field, align 8
  %added = insertelement <2 x i64> <i64 1, i64 0>, i64 %bytes, i32 1
  %sums = add <2 x i64> %totals, %added
  store <2 x i64> %sums, ptr %totals_field, align 8
  call i64 @count(i32 3, i64 1)
  %open_bytes = call i64 @count(i32 9, i64 %bytes)
  %peak = getelementptr i64, ptr @xdsl_escape_counters, i32 4
  atomicrmw umax ptr %peak, i64 %open_bytes monotonic
  br label %done
done:
  ret void
}

define private void @uncount_zone(ptr %zone, i1 %goes_to_heap) alwaysinline {
  %counting = load i1, ptr @xdsl_escape_counting
  br i1 %counting, label %subtract, label %done
subtract:
  %totals_field = getelementptr inbounds %zone, ptr %zone, i32 0, i32 6
  %totals = load <2 x i64>, ptr %totals_field, align 8
  store <2 x i64> zeroinitializer, ptr %totals_field, align 8
  %objects = extractelement <2 x i64> %totals, i32 0
  %bytes = extractelement <2 x i64> %totals, i32 1
  %fewer_bytes = sub i64 0, %bytes
  call i64 @count(i32 9, i64 %fewer_bytes)
  br i1 %goes_to_heap, label %transfer, label %done
transfer:
  %fewer_objects = sub i64 0, %objects
  call i64 @count(i32 3, i64 %fewer_objects)
  call i64 @count(i32 0, i64 %objects)
  call i64 @count(i32 1, i64 %bytes)
  br label %done
done:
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

!4 = distinct !{!4, !{!"llvm.loop.unroll.disable"}}
