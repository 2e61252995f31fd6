// Under libgc the objects of a zone are plain heap objects. It would scan a zone's memory whole,
// and so keep alive all that the dead objects there refer to.
//
// With the user's allocator, the only reference to a zone or to one of its objects may be in memory
// that libgc does not scan. So those are then uncollectable, and are freed when the zone closes.

#include "libgc.h"

typedef struct Owned {
  struct Owned *before;
  uint64_t object[];
} Owned;

Zone *open_zone(Program *program) {
  if (program->user_alloc)
    return or_fail(allocate_scanned(program, sizeof(Zone)), sizeof(Zone));
  // Only the counters need to tell zones apart.
  static Zone anonymous;
  return program->settings.counts ? allocate_object(program, sizeof(Zone), 0, false) : &anonymous;
}

void *allocate_in_zone(Program *program, Zone *zone, size_t bytes, uint32_t type, bool is_padded) {
  if (!program->user_alloc)
    return allocate_object(program, bytes, type, is_padded);
  Owned *owned = or_fail(allocate_scanned(program, sizeof *owned + bytes), bytes);
  owned->before = zone->link;
  zone->link = owned;
  return owned->object;
}

void release_zone(Zone *zone) {
  if (zone->link)
    zone->link = NULL;
}

void close_zone(Program *program, Zone *zone) {
  if (!program->user_alloc)
    return;
  for (Owned *owned = zone->link, *before; owned; owned = before) {
    before = owned->before;
    GC_free(owned);
  }
  GC_free(zone);
}
