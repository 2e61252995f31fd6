// The slow paths of zones. The fast ones are in inline/early.ll.
//
// A zone is a heap object with a bump pointer into a span. The objects in a span have tags like any
// others, and the span's own tag only keeps other allocators out. So a collection has little to do
// to take a zone's memory: it leaves the span unmarked and the zone without a limit.
//
// Closing a zone clears the tags in its span, and keeps the two together as the thread's next zone.
// The whole blocks and large objects that it has taken since the last collection go back at once.
// Smaller spans that it has outgrown wait for a collection, but a reused zone outgrows each once.

#include "heap.h"

enum : size_t {
  // A new zone's first objects go to the heap, so one at each level of a recursion needs no span.
  MOST_STRAY_BYTES = 256,
  LEAST_SPAN_BYTES = 512,
  FIRST_SPAN_BYTES = 1024,
  SPAN_GROWTH = 4,
  // Inlined code clears 16 tags at a time, and must not reach past the span.
  SPAN_SLACK = 16 * GRANULE_BYTES,
};

Zone *open_zone(Program *program) {
  Mutator *mutator = attached_mutator(program);
  volatile Zone *spare = mutator->spare_zone;
  if (!spare)
    return allocate_cell(mutator, sizeof(Zone), ZONE_TYPE);
  *(Zone *volatile *)&mutator->spare_zone = spare->link;
  spare->link = NULL;
  return (Zone *)spare;
}

static void own(Zone *zone, Prefix *prefix) {
  prefix->owned_before = zone->link;
  zone->link = prefix;
}

static void *take_whole_block(Mutator *mutator, size_t) {
  Heap *heap = mutator->program->heap;
  Block *block = take_empty_block(heap);
  if (!block)
    return NULL;
  heap->allowance -= BLOCK_BYTES;
  return memory_of(block);
}

// Holes come first, or a survivor from each zone of a recursion would hold on to a block.
static void *take_hole_or_block(Mutator *mutator, size_t bytes) {
  void *block = mutator->program->heap->recycled ? NULL : take_whole_block(mutator, bytes);
  return block ? block : find_shared_hole(mutator, bytes);
}

static Prefix *take_span(Mutator *mutator, size_t least, size_t wanted) {
  Heap *heap = mutator->program->heap;
  bool wants_block = wanted > LARGEST_IN_BLOCK;
  char *span = obtain(mutator, wants_block ? take_hole_or_block : find_shared_hole, least);
  size_t bytes = BLOCK_BYTES;
  if (span == heap->shared_lane.cursor && span != heap->shared_lane.limit) {
    bytes = smaller(smaller(wanted, BLOCK_BYTES - GRANULE_BYTES), heap->shared_lane.limit - span);
    cut_shared(heap, bytes);
  }
  *(Prefix *)span = (Prefix){.bytes = bytes};
  *tag_of(span) = TAG_SPAN;
  return (Prefix *)span;
}

static void grow_zone(Mutator *mutator, Zone *zone, size_t bytes) {
  size_t least = larger(sizeof(Prefix) + bytes + SPAN_SLACK, LEAST_SPAN_BYTES);
  size_t wanted = zone->limit ? SPAN_GROWTH * zone->span->bytes : FIRST_SPAN_BYTES;
  Prefix *span = take_span(mutator, least, larger(wanted, least));
  // A collection may just have taken the old span, or a release may have left objects in it.
  if (zone->limit && zone->span->bytes == BLOCK_BYTES && zone->start == (char *)(zone->span + 1))
    own(zone, zone->span);
  zone->span = span;
  zone->start = zone->cursor = (char *)(span + 1);
  zone->limit = (char *)span + span->bytes - SPAN_SLACK;
}

void *allocate_in_zone(Program *program, Zone *zone, size_t bytes, uint32_t type, bool is_padded) {
  Mutator *mutator = attached_mutator(program);
  bytes = cell_bytes_for(bytes, is_padded);
  if (zone->stray_bytes + bytes <= MOST_STRAY_BYTES) {
    zone->stray_bytes += bytes;
    return allocate_cell(mutator, bytes, type);
  }
  count_request(mutator);
  void *object;
  pthread_mutex_lock(&program->lock);
  if (bytes > LARGEST_IN_BLOCK) {
    object = place_large(mutator, bytes, type);
    own(zone, (Prefix *)object - 1);
  } else if (!zone->limit && program->heap->picked_over && bytes <= MOST_STRAY_BYTES) {
    // There are holes too small for a span, which a recursion of zones would otherwise never fill.
    pthread_mutex_unlock(&program->lock);
    return allocate_cell(mutator, bytes, type);
  } else {
    if (!zone->limit || (size_t)(zone->limit - zone->cursor) < bytes)
      grow_zone(mutator, zone, bytes);
    zone->stray_bytes = MOST_STRAY_BYTES;
    object = place_object(zone->cursor, bytes, type);
    zone->cursor += bytes;
  }
  pthread_mutex_unlock(&program->lock);
  return object;
}

// It needs no lock, since a collection also only makes the zone own less.
void release_zone(Zone *zone) {
  zone->start = zone->cursor;
  zone->link = NULL;
}

void close_zone(Program *program, Zone *zone) {
  Mutator *mutator = attached_mutator(program);
  Heap *heap = program->heap;
  pthread_mutex_lock(&program->lock);
  for (Prefix *owned = zone->link, *before; owned; owned = before) {
    before = owned->owned_before;
    heap->allowance += owned->bytes;
    if (owned->is_large) {
      free_large(heap, large_of(owned));
    } else {
      memset(tag_of(owned), 0, BLOCK_TAGS);
      return_block(heap, block_of(owned));
    }
  }
  if (zone->limit)
    memset(tag_of(zone->start), 0, (zone->cursor - zone->start) / GRANULE_BYTES);
  zone->cursor = zone->start;
  zone->link = mutator->spare_zone;
  mutator->spare_zone = zone;
  pthread_mutex_unlock(&program->lock);
}
