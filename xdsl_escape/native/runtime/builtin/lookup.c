// From any address to the cell that it is in.

#include <stdlib.h>

#include "heap.h"

static bool index_chunks(Heap *heap, HeapIndex *index) {
  uintptr_t first = UINTPTR_MAX, last = 0;
  for (Chunk *chunk = heap->chunks; chunk; chunk = chunk->next) {
    first = smaller(first, (uintptr_t)chunk / CHUNK_BYTES);
    last = larger(last, (uintptr_t)chunk / CHUNK_BYTES);
  }
  if (!heap->chunks)
    return true;
  index->first_chunk = first;
  index->chunk_range = last - first + 1;
  if (!(index->is_chunk = calloc(index->chunk_range, sizeof(bool))))
    return false;
  for (Chunk *chunk = heap->chunks; chunk; chunk = chunk->next)
    index->is_chunk[(uintptr_t)chunk / CHUNK_BYTES - first] = true;
  return true;
}

static uintptr_t end_of(const Large *large) {
  return (uintptr_t)&large->prefix + large->prefix.bytes;
}

static int compare_addresses(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)*(Large *const *)left, b = (uintptr_t)*(Large *const *)right;
  return (a > b) - (a < b);
}

static bool index_large(Heap *heap, HeapIndex *index) {
  size_t count = 0;
  for (Large *large = heap->large; large; large = large->next)
    count++;
  if (!count)
    return true;
  if (!(index->large = malloc(count * sizeof(Large *))))
    return false;
  for (Large *large = heap->large; large; large = large->next)
    index->large[index->large_count++] = large;
  qsort(index->large, count, sizeof(Large *), compare_addresses);
  index->first_large = (uintptr_t)index->large[0];
  index->large_range = end_of(index->large[count - 1]) - index->first_large;
  return true;
}

bool build_index(Heap *heap, HeapIndex *index) {
  *index = (HeapIndex){0};
  return index_chunks(heap, index) && index_large(heap, index);
}

void free_index(HeapIndex *index) {
  free(index->is_chunk);
  free(index->large);
}

char *object_cell_around(const char *address) {
  char *cell = (char *)((uintptr_t)address & -GRANULE_BYTES);
  const uint8_t *tag = tag_of(cell);
  size_t reach = smaller((uintptr_t)cell % BLOCK_BYTES, LARGEST_IN_BLOCK);
  for (const char *lowest = cell - reach; !*tag && cell > lowest; tag--)
    cell -= GRANULE_BYTES;
  bool is_object = *tag && (*tag & ~TAG_MARK) != TAG_SPAN;
  return is_object && address < cell + cell_bytes(cell, *tag) ? cell : NULL;
}

char *span_around(const char *address) {
  char *cell = (char *)((uintptr_t)address & -GRANULE_BYTES);
  for (const uint8_t *tag = tag_of(cell);; tag--, cell -= GRANULE_BYTES) {
    if ((*tag & ~TAG_MARK) == TAG_SPAN)
      return address < cell + cell_bytes(cell, *tag) ? cell : NULL;
    if ((uintptr_t)cell % BLOCK_BYTES == 0)
      return NULL;
  }
}

Large *large_around(Large *const *sorted, size_t count, const char *address) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    Large *large = sorted[middle];
    if ((uintptr_t)address < (uintptr_t)(large + 1))
      high = middle;
    else if ((uintptr_t)address >= end_of(large))
      low = middle + 1;
    else
      return large;
  }
  return NULL;
}
