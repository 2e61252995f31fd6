; The fast path of allocation under libgc. See free_lists.ll for the lists.
;
; It is inlined only after the program is optimised, since LLVM can remove a call to an allocator
; but not this. The program's functions then say that they touch only memory out of their reach.
; LLVM counts a volatile access as such, so they may be optimised again.

%lists = type [2 x [32 x ptr]]

@xdsl_escape_owned_lists = external global %lists
@xdsl_escape_lists_owner = external global ptr

declare ptr @xdsl_escape_alloc_object_slowly(i64, i32) nounwind

define ptr @xdsl_escape_alloc_object(i64 %bytes, i32 %has_references) alwaysinline {
entry:
  %is_small = icmp ult i64 %bytes, 256
  br i1 %is_small, label %ask, label %slow
ask:
  %thread = call ptr @llvm.thread.pointer.p0()
  %owner = load atomic volatile ptr, ptr @xdsl_escape_lists_owner monotonic, align 8
  %is_owner = icmp eq ptr %owner, %thread
  br i1 %is_owner, label %look, label %slow, !prof !0
look:
  %column = lshr i64 %bytes, 3
  %list = getelementptr %lists, ptr @xdsl_escape_owned_lists, i64 0, i32 %has_references, i64 %column
  %object = load volatile ptr, ptr %list
  %has_object = icmp ne ptr %object, null
  br i1 %has_object, label %pop, label %slow, !prof !0
pop:
  %rest = load volatile ptr, ptr %object
  store volatile ptr %rest, ptr %list
  store ptr null, ptr %object
  ret ptr %object
slow:
  %new = call ptr @xdsl_escape_alloc_object_slowly(i64 %bytes, i32 %has_references)
  ret ptr %new
}

!0 = !{!"branch_weights", i32 100, i32 1}
