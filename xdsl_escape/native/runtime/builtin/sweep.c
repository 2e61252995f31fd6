// Freeing what is not marked. That clears tags and touches no object, so it is done at once. The
// holes are found later, by the thread that fills them.

#include "heap.h"

// A block with less room is not worth a search for holes.
enum { LEAST_RECYCLED_BYTES = BLOCK_BYTES / 8 };

static bool has_marks(const uint8_t *tags) {
  uint8_t all = 0;
  for (size_t i = 0; i < BLOCK_TAGS; i++)
    all |= tags[i];
  return all & TAG_MARK;
}

// Returns the bytes of the cells that stay. The loops have no branch, so that they are vectorised.
static size_t sweep_block(Block *block) {
  uint8_t *tags = tag_of(memory_of(block));
  // Most blocks die whole, and need no counting.
  if (!has_marks(tags)) {
    memset(tags, 0, BLOCK_TAGS);
    return 0;
  }
  uint32_t kept = 0;
  for (size_t i = 0; i < BLOCK_TAGS; i++) {
    uint8_t tag = tags[i] = tags[i] & TAG_MARK ? tags[i] & ~TAG_MARK : 0;
    kept += (uint8_t)(tag < TAG_LONG ? tag : 0);
  }
  // The objects in a span that stays are counted twice.
  size_t bytes = smaller(kept * GRANULE_BYTES + block->long_bytes, BLOCK_BYTES);
  block->long_bytes = 0;
  return bytes;
}

static void take_lanes(Mutator *collecting) {
  for (Mutator *mutator = collecting->program->mutators; mutator; mutator = mutator->next) {
    if (!is_interrupted(mutator, collecting))
      mutator->lane = (Lane){0};
    else if (mutator->lane.end)
      block_of(mutator->lane.end - 1)->is_in_lane = true;
  }
  collecting->program->heap->shared_lane = (Lane){0};
}

void sweep_heap(Mutator *collecting, Census *census) {
  Heap *heap = collecting->program->heap;
  take_lanes(collecting);
  heap->picked_over = NULL;
  heap->idle_bytes = 0;
  Block **recycled_end = &heap->recycled;
  for (Chunk *chunk = heap->chunks; chunk; chunk = chunk->next) {
    FOR_EACH_BLOCK(block, chunk) {
      if (!block->is_used)
        continue;
      size_t kept = sweep_block(block);
      census->kept_bytes += kept;
      block->free_bytes = BLOCK_BYTES - kept;
      if (block->is_in_lane) {
        block->is_in_lane = false;
      } else if (!kept) {
        return_block(heap, block);
      } else if (block->free_bytes >= LEAST_RECYCLED_BYTES) {
        *recycled_end = block;
        recycled_end = &block->next;
      }
    }
  }
  *recycled_end = NULL;
  sweep_large(heap, census);
}

void clear_marks(Heap *heap) {
  for (Chunk *chunk = heap->chunks; chunk; chunk = chunk->next) {
    FOR_EACH_BLOCK(block, chunk) {
      uint8_t *tags = tag_of(memory_of(block));
      for (size_t i = 0; block->is_used && i < BLOCK_TAGS; i++)
        tags[i] &= ~TAG_MARK;
      block->long_bytes = 0;
    }
  }
  for (Large *large = heap->large; large; large = large->next)
    large->is_marked = false;
}
