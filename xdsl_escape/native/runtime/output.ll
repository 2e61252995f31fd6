; Printing, through C's stdout so that it stays in order with what C code prints.

@stdout = external global ptr
@integer = private constant [5 x i8] c"%lld\00"
@real = private constant [5 x i8] c"%.*g\00"

declare i64 @fwrite(ptr, i64, i64, ptr)
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define void @xdsl_escape_print_text(ptr %text, i64 %length) {
  %stream = load ptr, ptr @stdout
  call i64 @fwrite(ptr %text, i64 1, i64 %length, ptr %stream)
  ret void
}

define void @xdsl_escape_print_char(i32 %byte) {
  call i32 @putchar(i32 %byte)
  ret void
}

define void @xdsl_escape_print_int(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @integer, i64 %value)
  ret void
}

; The sign of a NaN depends on the machine, so it is not shown.
define void @xdsl_escape_print_float(double %value, i32 %digits) {
  %is_nan = fcmp uno double %value, %value
  %shown = select i1 %is_nan, double 0x7FF8000000000000, double %value
  call i32 (ptr, ...) @printf(ptr @real, i32 %digits, double %shown)
  ret void
}
