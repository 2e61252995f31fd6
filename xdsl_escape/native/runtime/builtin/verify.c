// The heap verifier, which runs in each collection when collections are forced.

#include <stdio.h>
#include <unistd.h>

#include "heap.h"

extern int xdsl_escape_error_descriptor;

// As a type it is none, as a length it is negative, and as an address it faults.
enum { POISON = 0xDB };

// Other threads are stopped, and may hold the locks that an ordinary failure needs.
static void require(bool holds, const char *fault, const void *address) {
  if (holds)
    return;
  char line[128];
  int length =
      snprintf(line, sizeof line, "error: the heap is corrupt: %s at %p\n", fault, address);
  _exit(write(xdsl_escape_error_descriptor, line, length) < 0 ? 2 : 1);
}

static void require_marked_target(const HeapIndex *index, char *const *field) {
  if (is_in_block(index, *field)) {
    char *cell = object_cell_around(*field);
    require(!cell || *tag_of(cell) & TAG_MARK, "a reference to an unmarked object", field);
  } else {
    Large *large = large_around(index->large, index->large_count, *field);
    require(!large || large->is_marked, "a reference to an unmarked large object", field);
  }
}

static void verify_live(const TypeTable *types, const HeapIndex *index, char *object,
                        size_t bytes) {
  uint32_t type = *(uint32_t *)object;
  if (type == ZONE_TYPE) {
    Zone *zone = (Zone *)object;
    require(!zone->limit || *tag_of(zone->span) == (TAG_SPAN | TAG_MARK), "a lost span", zone);
    return;
  }
  if (!types)
    return;
  type &= type_id_mask(types);
  const TypeMap *map = type_map(types, type);
  require(map, "an object of no type", object);
  bool is_array = type >= types->first_array;
  require((is_array ? ELEMENTS_OFFSET : map->bytes) <= bytes, "a short cell", object);
  if (map->first == map->end)
    return;
  size_t count = is_array ? (bytes - ELEMENTS_OFFSET) / map->bytes : 1;
  char *base = is_array ? object + ELEMENTS_OFFSET : object;
  for (; count--; base += map->bytes)
    for (size_t i = map->first; i < map->end; i++)
      require_marked_target(index, (char **)(base + ((const uint64_t *)types)[i]));
}

static void verify_block(const TypeTable *types, const HeapIndex *index, char *memory) {
  char *object_end = memory, *span_end = memory;
  const uint8_t *tags = tag_of(memory);
  for (size_t i = 0; i < BLOCK_TAGS; i++) {
    if (!tags[i])
      continue;
    char *cell = memory + i * GRANULE_BYTES, *end = cell + cell_bytes(cell, tags[i]);
    uint8_t kind = tags[i] & ~TAG_MARK;
    require(cell >= object_end, "cells that overlap", cell);
    require(end > cell && end <= (cell < span_end ? span_end : memory + BLOCK_BYTES),
            "a cell of a wrong size", cell);
    if (kind == TAG_SPAN) {
      require(cell >= span_end, "a span in a span", cell);
      span_end = end;
      continue;
    }
    object_end = end;
    char *object = kind == TAG_LONG ? cell + sizeof(Prefix) : cell;
    if (tags[i] & TAG_MARK)
      verify_live(types, index, object, end - object);
    else
      memset(object, POISON, end - object);
  }
}

void verify_marked(Program *program, const HeapIndex *index) {
  const TypeTable *types = program->settings.types;
  for (Chunk *chunk = program->heap->chunks; chunk; chunk = chunk->next) {
    FOR_EACH_BLOCK(block, chunk) {
      if (block->is_used)
        verify_block(types, index, memory_of(block));
    }
  }
  for (Large *large = program->heap->large; large; large = large->next) {
    size_t bytes = large->prefix.bytes - sizeof(Prefix);
    if (large->is_marked)
      verify_live(types, index, (char *)(large + 1), bytes);
    else
      memset(large + 1, POISON, smaller(bytes, BLOCK_BYTES));
  }
}

void verify_swept(Program *program) {
  Heap *heap = program->heap;
  size_t held_bytes = 0;
  for (Chunk *chunk = heap->chunks; chunk; chunk = chunk->next) {
    FOR_EACH_BLOCK(block, chunk) {
      const uint8_t *tags = tag_of(memory_of(block));
      uint8_t all = 0;
      for (size_t i = 0; block->is_resident && i < BLOCK_TAGS; i++)
        all |= tags[i];
      require(!(all & TAG_MARK), "a mark that outlived its collection", memory_of(block));
      require(block->is_used || !all, "a cell in an empty block", memory_of(block));
      held_bytes += block->is_used * BLOCK_BYTES;
    }
  }
  for (Block *block = heap->empty; block; block = block->next)
    require(!block->is_used, "a used block among the empty", memory_of(block));
  for (Large *large = heap->large; large; large = large->next)
    held_bytes += large->prefix.bytes;
  require(held_bytes == heap->held_bytes, "a wrong count of bytes", heap);
}
