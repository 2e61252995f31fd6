/* All the runtime that stack.mlir needs on one thread, for a target that has none of ours. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void xdsl_escape_enter(void) {}
void xdsl_escape_add_root(void *start, int64_t bytes) {}
void *xdsl_escape_alloc(int64_t bytes, int32_t type, bool is_padded) { return calloc(1, bytes); }
void xdsl_escape_fail(const char *format, int64_t first, int64_t second) {
  fprintf(stderr, format, first, second);
  exit(1);
}
int32_t xdsl_escape_held_once(void) { return 1025; }
void xdsl_escape_lock_slowly(void *word, int32_t held_once) { abort(); }
bool xdsl_escape_unlock_slowly(void *word, int32_t held_once) { return false; }

void *box(int64_t value);
int64_t unbox(void *box);
int64_t xdsl_escape_main(int64_t n);

int main(void) { printf("%ld %ld\n", (long)unbox(box(-5)), (long)xdsl_escape_main(9)); }
