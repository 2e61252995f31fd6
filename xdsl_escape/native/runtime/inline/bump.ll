; What the inlined allocators of objects and of zones share. builtin/heap.h explains the heap, and
; runtime.h has the structures.

; The compiler defines it. When it is false, every allocation is a call.
@xdsl_escape_bumping = external constant i1

; The owner, the cursor, limit and end of the lane, and the spare zone.
%mutator = type { ptr, [7 x ptr], ptr, ptr, ptr, ptr, [4 x ptr] }

; The program's state starts with its first mutator and the buckets of the others.
@xdsl_escape_program = external global { %mutator, [256 x ptr] }, align 64

; Returns null unless this thread's mutator is the first of the program or of its bucket.
define ptr @xdsl_escape_quick_mutator() alwaysinline {
entry:
  %bumping = load i1, ptr @xdsl_escape_bumping
  br i1 %bumping, label %first, label %done
first:
  %thread = call ptr @llvm.thread.pointer.p0()
  %first_owner = load atomic ptr, ptr @xdsl_escape_program unordered, align 8, !tbaa !3
  %is_first = icmp eq ptr %first_owner, %thread
  br i1 %is_first, label %found, label %look, !prof !5
look:
  %address = ptrtoint ptr %thread to i32
  %mixed = mul i32 %address, u0x9E3779B1
  %hash = lshr i32 %mixed, 24
  %buckets = getelementptr inbounds %mutator, ptr @xdsl_escape_program, i32 1
  %bucket = getelementptr inbounds ptr, ptr %buckets, i32 %hash
  %other = load atomic ptr, ptr %bucket unordered, align 8, !tbaa !3
  %exists = icmp ne ptr %other, null
  br i1 %exists, label %compare, label %done, !prof !0
compare:
  %owner = load atomic ptr, ptr %other unordered, align 8, !tbaa !3
  %is_ours = icmp eq ptr %owner, %thread
  br i1 %is_ours, label %found, label %done, !prof !0
found:
  %mutator = phi ptr [ @xdsl_escape_program, %first ], [ %other, %compare ]
  ret ptr %mutator
done:
  ret ptr null
}

; Whether the size of its cell fits in a tag.
define i1 @xdsl_escape_is_short(i64 %bytes) alwaysinline {
  %bumping = load i1, ptr @xdsl_escape_bumping
  %fits = icmp ult i64 %bytes, 2000
  %is_short = and i1 %bumping, %fits
  ret i1 %is_short
}

define i64 @xdsl_escape_cell_bytes(i64 %bytes, i1 %is_padded) alwaysinline {
  %rounding = select i1 %is_padded, i64 16, i64 15
  %raised = add i64 %bytes, %rounding
  %size = and i64 %raised, -16
  ret i64 %size
}

define ptr @xdsl_escape_tag_of(ptr %cell) alwaysinline {
  %address = ptrtoint ptr %cell to i64
  %chunk = and i64 %address, -2097152
  %offset = and i64 %address, 2097151
  %granule = lshr i64 %offset, 4
  %tags = inttoptr i64 %chunk to ptr
  %tag = getelementptr i8, ptr %tags, i64 %granule
  ret ptr %tag
}

; Makes no code. A collector that interrupts the thread will find this very address, and no access
; through the result comes before the volatile ones above it.
define ptr @xdsl_escape_hold(ptr %address) alwaysinline {
  %same = call ptr asm sideeffect "", "=r,0"(ptr %address) #0
  ret ptr %same
}

; Makes the cell an object, whose fields are still dirty. The type is written here because LLVM may
; drop or delay the program's own store of it.
define nonnull ptr @xdsl_escape_publish(ptr %cell, i64 %size, i32 %type, i1 %is_padded) alwaysinline {
entry:
  br i1 %is_padded, label %pad, label %label
pad:
  %end = getelementptr i8, ptr %cell, i64 %size
  %last = getelementptr i8, ptr %end, i64 -16
  store volatile <2 x i64> zeroinitializer, ptr %last, align 16, !tbaa !3
  br label %label
label:
  %header = zext i32 %type to i64
  store volatile i64 %header, ptr %cell, align 16, !tbaa !3
  %granules = lshr i64 %size, 4
  %tag = trunc i64 %granules to i8
  %place = call ptr @xdsl_escape_tag_of(ptr %cell)
  store volatile i8 %tag, ptr %place, !tbaa !3
  %object = call nonnull ptr @xdsl_escape_hold(ptr %cell)
  ret ptr %object
}

; It comes after the fast and slow paths have joined, so that LLVM drops what the program overwrites.
define void @xdsl_escape_clear_fields(ptr %object, i64 %bytes) alwaysinline {
entry:
  %is_short = call i1 @xdsl_escape_is_short(i64 %bytes)
  br i1 %is_short, label %clear, label %done
clear:
  %fields = getelementptr inbounds i8, ptr %object, i64 8
  %count = sub i64 %bytes, 8
  call void @llvm.memset.p0.i64(ptr align 8 %fields, i8 0, i64 %count, i1 false)
  br label %done
done:
  ret void
}

attributes #0 = { nounwind willreturn memory(inaccessiblemem: readwrite) }

!0 = !{!"branch_weights", i32 2000, i32 1}
!5 = !{!"branch_weights", i32 20, i32 1}

; The runtime's memory is apart from all the kinds of cell that the lowering names.
!1 = !{!"xdsl_escape"}
!2 = !{!"runtime", !1, i64 0}
!3 = !{!2, !2, i64 0}
