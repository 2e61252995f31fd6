/* Counts what it is asked for, and refuses more than a mebibyte. */
#include <stdint.h>
#include <stdlib.h>

static int64_t plain_bytes, scanned_bytes;

void *xdsl_escape_user_alloc(int64_t bytes, int32_t has_references) {
  if (bytes > 1 << 20) return NULL;
  *(has_references ? &scanned_bytes : &plain_bytes) += bytes;
  return calloc(1, bytes);
}

int64_t bytes_given(int32_t has_references) { return has_references ? scanned_bytes : plain_bytes; }
