; What stands for pop_object.ll where there are no free lists.

declare ptr @xdsl_escape_alloc(i64, i32)

define ptr @xdsl_escape_alloc_object(i64 %bytes, i32 %has_references) alwaysinline {
  %object = call ptr @xdsl_escape_alloc(i64 %bytes, i32 %has_references)
  ret ptr %object
}
