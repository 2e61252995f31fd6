; The command line of a built executable. It reads arguments and prints results as `run` does.
; The builder defines %cell, an integer type with four bits to spare over any of the entry's.

@arguments = private global ptr null

@one_word = private constant [6 x i8] c"%s %c\00"
@true = private constant [5 x i8] c"true\00"
@false = private constant [6 x i8] c"false\00"
@only_in_c = private constant [4 x i8] c"xX(\00"
@scientific = private constant [5 x i8] c"%.*e\00"
@fixed = private constant [6 x i8] c"%.*f\0A\00"

@not_integer = private constant [66 x i8] c"error: the argument '%s' is not a decimal integer, which %s needs\00"
@not_number = private constant [57 x i8] c"error: the argument '%s' is not a number, which %s needs\00"
@too_large = private constant [44 x i8] c"error: the argument '%s' does not fit in %s\00"

declare i64 @atol(ptr)
declare void @_exit(i32) noreturn
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)
declare i32 @puts(ptr)
declare ptr @signal(i32, ptr)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i32 @sscanf(ptr, ptr, ...)
declare ptr @strchr(ptr, i32)
declare i32 @strcmp(ptr, ptr)
declare ptr @strdup(ptr)
declare ptr @strpbrk(ptr, ptr)
declare double @strtod(ptr, ptr)

declare void @xdsl_escape_fail(ptr, i64, i64) noreturn
declare ptr @xdsl_escape_or_stop(ptr, i64)
declare void @xdsl_escape_run(ptr)

; All that C's `main` does. `%miscount` is a message with a place for the number of arguments.
define void @xdsl_escape_command(i64 %argc, ptr %argv, i64 %wanted, ptr %miscount, ptr %program) {
  %given = call i64 @llvm.usub.sat.i64(i64 %argc, i64 1)
  %is_right = icmp eq i64 %given, %wanted
  br i1 %is_right, label %run, label %refuse
refuse:
  call void @xdsl_escape_fail(ptr %miscount, i64 %given, i64 0)
  unreachable
run:
  %first = getelementptr ptr, ptr %argv, i64 1
  store ptr %first, ptr @arguments
  call ptr @signal(i32 13, ptr @reader_has_gone) ; SIGPIPE
  call void @xdsl_escape_run(ptr %program)
  ret void
}

define private void @reader_has_gone(i32 %signal) {
  call void @_exit(i32 1)
  unreachable
}

; Arguments. `%type` is the name of the type, for messages.

; A signless integer may be written signed or unsigned.
define %cell @xdsl_escape_read_integer(i64 %index, %cell %width, ptr %type) {
entry:
  %text = call ptr @plain_argument(i64 %index)
  %is_boolean = icmp eq %cell %width, 1
  br i1 %is_boolean, label %word, label %sign
word:
  %against_true = call i32 @strcmp(ptr %text, ptr @true)
  %against_false = call i32 @strcmp(ptr %text, ptr @false)
  %is_true = icmp eq i32 %against_true, 0
  %is_false = icmp eq i32 %against_false, 0
  %is_word = or i1 %is_true, %is_false
  br i1 %is_word, label %truth, label %sign
truth:
  %bit = zext i1 %is_true to %cell
  ret %cell %bit
sign:
  %first = load i8, ptr %text
  %is_negative = icmp eq i8 %first, 45 ; -
  %has_plus = icmp eq i8 %first, 43    ; +
  %has_sign = or i1 %is_negative, %has_plus
  %skipped = zext i1 %has_sign to i64
  %digits = getelementptr i8, ptr %text, i64 %skipped
  %modulus = shl %cell 1, %width
  br label %next
next:
  %place = phi ptr [ %digits, %sign ], [ %following, %append ]
  %so_far = phi %cell [ 0, %sign ], [ %magnitude, %append ]
  %character = load i8, ptr %place
  %digit = sub i8 %character, 48
  %is_digit = icmp ult i8 %digit, 10
  br i1 %is_digit, label %append, label %malformed
append:
  %shifted = mul %cell %so_far, 10
  %wide_digit = zext i8 %digit to %cell
  %sum = add %cell %shifted, %wide_digit
  ; It stops growing once it is too large, so the cell never overflows.
  %is_small = icmp ult %cell %sum, %modulus
  %magnitude = select i1 %is_small, %cell %sum, %cell %modulus
  %following = getelementptr i8, ptr %place, i64 1
  %upcoming = load i8, ptr %following
  %at_end = icmp eq i8 %upcoming, 0
  br i1 %at_end, label %measure, label %next
measure:
  %half = lshr %cell %modulus, 1
  %within_half = icmp ule %cell %magnitude, %half
  %fits = select i1 %is_negative, i1 %within_half, i1 %is_small
  br i1 %fits, label %done, label %large
done:
  %negated = sub %cell 0, %magnitude
  %value = select i1 %is_negative, %cell %negated, %cell %magnitude
  ret %cell %value
malformed:
  call void @reject(ptr @not_integer, i64 %index, ptr %type)
  unreachable
large:
  call void @reject(ptr @too_large, i64 %index, ptr %type)
  unreachable
}

define double @xdsl_escape_read_float(i64 %index, ptr %type) {
  %end_cell = alloca ptr
  %text = call ptr @plain_argument(i64 %index)
  %value = call double @strtod(ptr %text, ptr %end_cell)
  %end = load ptr, ptr %end_cell
  %rest = load i8, ptr %end
  %has_rest = icmp ne i8 %rest, 0
  %is_empty = icmp eq ptr %end, %text
  %is_unread = or i1 %has_rest, %is_empty
  ; C also reads hexadecimal, and a NaN with a payload.
  %mark = call ptr @strpbrk(ptr %text, ptr @only_in_c)
  %is_only_c = icmp ne ptr %mark, null
  %is_malformed = or i1 %is_unread, %is_only_c
  br i1 %is_malformed, label %malformed, label %done
malformed:
  call void @reject(ptr @not_number, i64 %index, ptr %type)
  unreachable
done:
  ret double %value
}

define private ptr @argument(i64 %index) {
  %arguments = load ptr, ptr @arguments
  %place = getelementptr ptr, ptr %arguments, i64 %index
  %text = load ptr, ptr %place
  ret ptr %text
}

; A copy without the spaces around it and the underscores between digits. Two words become none.
define private ptr @plain_argument(i64 %index) {
entry:
  %extra = alloca i8
  %text = call ptr @argument(i64 %index)
  %memory = call ptr @strdup(ptr %text)
  %copy = call ptr @xdsl_escape_or_stop(ptr %memory, i64 1)
  %words = call i32 (ptr, ptr, ...) @sscanf(ptr %text, ptr @one_word, ptr %copy, ptr %extra)
  %is_one = icmp eq i32 %words, 1
  br i1 %is_one, label %next, label %none
none:
  store i8 0, ptr %copy
  ret ptr %copy
next:
  %from = phi ptr [ %copy, %entry ], [ %next_from, %advance ]
  %to = phi ptr [ %copy, %entry ], [ %next_to, %advance ]
  %after_digit = phi i1 [ false, %entry ], [ %is_digit, %advance ]
  %character = load i8, ptr %from
  store i8 %character, ptr %to
  %at_end = icmp eq i8 %character, 0
  br i1 %at_end, label %done, label %advance
advance:
  %next_from = getelementptr i8, ptr %from, i64 1
  %upcoming = load i8, ptr %next_from
  %is_digit = call i1 @is_digit(i8 %character)
  %before_digit = call i1 @is_digit(i8 %upcoming)
  %is_between = and i1 %after_digit, %before_digit
  %is_underscore = icmp eq i8 %character, 95
  %is_dropped = and i1 %is_between, %is_underscore
  %step = select i1 %is_dropped, i64 0, i64 1
  %next_to = getelementptr i8, ptr %to, i64 %step
  br label %next
done:
  ret ptr %copy
}

define private i1 @is_digit(i8 %character) {
  %digit = sub i8 %character, 48
  %is_digit = icmp ult i8 %digit, 10
  ret i1 %is_digit
}

; The message quotes the argument, with `?` for what a terminal would obey.
define private void @reject(ptr %message, i64 %index, ptr %type) noreturn {
entry:
  %text = call ptr @argument(i64 %index)
  br label %next
next:
  %place = phi ptr [ %text, %entry ], [ %following, %mask ]
  %character = load i8, ptr %place
  %at_end = icmp eq i8 %character, 0
  br i1 %at_end, label %stop, label %mask
mask:
  %is_control = icmp ult i8 %character, 32
  %shown = select i1 %is_control, i8 63, i8 %character
  store i8 %shown, ptr %place
  %following = getelementptr i8, ptr %place, i64 1
  br label %next
stop:
  %first = ptrtoint ptr %text to i64
  %second = ptrtoint ptr %type to i64
  call void @xdsl_escape_fail(ptr %message, i64 %first, i64 %second)
  unreachable
}

; Results, each on a line.

define void @xdsl_escape_show_integer(%cell %value) {
entry:
  %is_negative = icmp slt %cell %value, 0
  br i1 %is_negative, label %sign, label %digits
sign:
  call i32 @putchar(i32 45)
  %negated = sub %cell 0, %value
  br label %digits
digits:
  %magnitude = phi %cell [ %value, %entry ], [ %negated, %sign ]
  call void @show_digits(%cell %magnitude)
  call i32 @putchar(i32 10)
  ret void
}

define private void @show_digits(%cell %magnitude) {
  %leading = udiv %cell %magnitude, 10
  %has_leading = icmp ne %cell %leading, 0
  br i1 %has_leading, label %earlier, label %last
earlier:
  call void @show_digits(%cell %leading)
  br label %last
last:
  %wide_digit = urem %cell %magnitude, 10
  %digit = trunc %cell %wide_digit to i32
  %character = add i32 %digit, 48
  call i32 @putchar(i32 %character)
  ret void
}

; As Python's `repr`: the fewest digits that read back as the same number.
define void @xdsl_escape_show_float(double %value) {
entry:
  %text = alloca [32 x i8]
  %magnitude = call double @llvm.fabs.f64(double %value)
  %is_finite = fcmp one double %magnitude, 0x7FF0000000000000
  br i1 %is_finite, label %nearest, label %special
special:
  %is_nan = fcmp uno double %value, %value
  %name = select i1 %is_nan, double %magnitude, double %value
  call i32 (ptr, ...) @printf(ptr @fixed, i32 0, double %name)
  ret void
nearest:
  %precision = phi i32 [ 0, %entry ], [ %higher, %above ]
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr %text, i64 32, ptr @scientific, i32 %precision, double %value)
  %mark = call ptr @strchr(ptr %text, i32 101) ; e
  %nearest_read = call double @strtod(ptr %text, ptr null)
  %nearest_is_same = fcmp oeq double %nearest_read, %value
  br i1 %nearest_is_same, label %found, label %above
above:
  ; Doubles lie twice as far apart above a power of two, so the next decimal up may do instead.
  ; A 9 becomes a character that ends the number early, which an earlier round has tried.
  %last_place = getelementptr i8, ptr %mark, i64 -1
  %last = load i8, ptr %last_place
  %raised = add i8 %last, 1
  store i8 %raised, ptr %last_place
  %above_read = call double @strtod(ptr %text, ptr null)
  %above_is_same = fcmp oeq double %above_read, %value
  %higher = add i32 %precision, 1
  br i1 %above_is_same, label %found, label %nearest
found:
  %exponent_text = getelementptr i8, ptr %mark, i64 1
  %wide_exponent = call i64 @atol(ptr %exponent_text)
  %exponent = trunc i64 %wide_exponent to i32
  %offset = add i32 %exponent, 4
  %is_moderate = icmp ult i32 %offset, 20 ; from 1e-4 to below 1e16
  br i1 %is_moderate, label %with_point, label %with_exponent
with_point:
  %needed = sub i32 %precision, %exponent
  %decimals = call i32 @llvm.smax.i32(i32 %needed, i32 1)
  call i32 (ptr, ...) @printf(ptr @fixed, i32 %decimals, double %value)
  ret void
with_exponent:
  call i32 @puts(ptr %text)
  ret void
}
