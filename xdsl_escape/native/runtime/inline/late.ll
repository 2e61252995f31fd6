; The fast path of allocation. It is joined with bump.ll.
;
; It is inlined only after the program is optimised, since LLVM can remove a call to an allocator
; but not this. The program's functions then say that they write only memory out of their reach.
; LLVM counts a volatile access as such, so they may be optimised again.

declare nonnull ptr @xdsl_escape_alloc_slowly(i64, i32 signext, i1 zeroext) nounwind

define ptr @xdsl_escape_alloc(i64 %bytes, i32 %type, i1 %is_padded) alwaysinline {
entry:
  %is_short = call i1 @xdsl_escape_is_short(i64 %bytes)
  br i1 %is_short, label %ask, label %slow, !prof !0
ask:
  %mutator = call ptr @xdsl_escape_quick_mutator()
  %is_quick = icmp ne ptr %mutator, null
  br i1 %is_quick, label %measure, label %slow, !prof !0
measure:
  %size = call i64 @xdsl_escape_cell_bytes(i64 %bytes, i1 %is_padded)
  %cursor_field = getelementptr inbounds %mutator, ptr %mutator, i32 0, i32 2
  %limit_field = getelementptr inbounds %mutator, ptr %mutator, i32 0, i32 3
  %cell = load volatile ptr, ptr %cursor_field
  %limit = load volatile ptr, ptr %limit_field
  %after = getelementptr i8, ptr %cell, i64 %size
  %fits = icmp ule ptr %after, %limit
  br i1 %fits, label %bump, label %slow, !prof !0
bump:
  store volatile ptr %after, ptr %cursor_field
  %bumped = call ptr @xdsl_escape_publish(ptr %cell, i64 %size, i32 %type, i1 %is_padded)
  br label %done
slow:
  %given = call ptr @xdsl_escape_alloc_slowly(i64 %bytes, i32 %type, i1 %is_padded)
  br label %done
done:
  %object = phi ptr [ %bumped, %bump ], [ %given, %slow ]
  call void @xdsl_escape_clear_fields(ptr %object, i64 %bytes)
  ret ptr %object
}
