#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A memref<?xi32> arrives as MLIR passes it. */
int32_t sum(int32_t *allocated, int32_t *aligned, int64_t offset, int64_t size, int64_t stride,
            bool loudly) {
  int32_t total = 0;
  for (int64_t i = 0; i < size; i++)
    total += aligned[offset + i * stride];
  if (loudly)
    printf("[%d %d]", total, (int)((uintptr_t)aligned % 64));
  return total;
}

static void *kept;
void keep(void *object) { kept = object; }
void *give_back(void) { return kept; }
