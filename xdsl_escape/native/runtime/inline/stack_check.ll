; The fast path of a stack check, which is inlined into a program. See host.c for windows.

@xdsl_escape_latest_window = external global i64

declare void @xdsl_escape_check_stack_slowly(i64) nounwind cold

define void @xdsl_escape_check_stack(i64 %bytes) alwaysinline {
  %window = load atomic i64, ptr @xdsl_escape_latest_window unordered, align 8
  %floor = lshr i64 %window, 20
  %size = and i64 %window, u0xFFFFF
  %top = call ptr @llvm.stacksave.p0()
  %top_address = ptrtoint ptr %top to i64
  %top_unit = lshr i64 %top_address, 12
  %room = sub i64 %top_unit, %floor
  %is_this_stack = icmp ult i64 %room, %size
  %wanted = lshr i64 %bytes, 12
  %is_enough = icmp ugt i64 %room, %wanted
  %fits = and i1 %is_this_stack, %is_enough
  br i1 %fits, label %done, label %slow
slow:
  call void @xdsl_escape_check_stack_slowly(i64 %bytes)
  br label %done
done:
  ret void
}
