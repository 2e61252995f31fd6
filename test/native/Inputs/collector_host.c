// Drives the built-in collector from C alone, so that sanitizers can watch all of it. Threads make
// lists of every size of cell, on the heap and in zones, and check them after other threads' work.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime.h"

void xdsl_escape_enter(void), xdsl_escape_stop(void);
void *xdsl_escape_alloc_slowly(size_t, uint32_t, bool);
void *xdsl_escape_alloc_buffer(size_t, int32_t), xdsl_escape_free_buffer(void *, int32_t);
void *xdsl_escape_retain(void *), xdsl_escape_release(void *);
Zone *xdsl_escape_zone_open_slowly(void);
void *xdsl_escape_zone_alloc_slowly(Zone *, size_t, uint32_t, bool);
void xdsl_escape_zone_disown(Zone *), xdsl_escape_zone_close_slowly(Zone *);
int xdsl_escape_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int xdsl_escape_pthread_join(pthread_t, void **);

typedef struct Array {
  uint64_t header, length;
  struct Node *elements[];
} Array;

typedef struct Node {
  uint64_t header, value;
  struct Node *next;
  Array *array;
} Node;

enum { NODE = 1, ARRAY = 2, THREADS = 3, ROUNDS = 12, NODES = 150 };

static const uint64_t types[] = {3, ARRAY, 0, 11, 11, sizeof(Node), 11, 13, 8, 13, 14, 16, 24, 0};
static Counters counters;
const Settings xdsl_escape_settings = {.launcher = BUILT,
                                       .collects = true,
                                       .scans_libraries = true,
                                       .types = (const TypeTable *)types,
                                       .counters = &counters};

static void *make(Zone *zone, size_t bytes, uint32_t type) {
  return zone ? xdsl_escape_zone_alloc_slowly(zone, bytes, type, type == ARRAY)
              : xdsl_escape_alloc_slowly(bytes, type, type == ARRAY);
}

static void require(bool holds) {
  if (!holds)
    abort();
}

// Each node's array ends with the only reference to one more node.
static Node *make_list(Zone *zone, uint64_t seed) {
  Node *volatile list = NULL;
  for (uint64_t i = 0; i < NODES; i++) {
    Node *volatile node = make(zone, sizeof(Node), NODE);
    require(!node->value && !node->next && !node->array);
    node->value = seed + i;
    node->next = list;
    list = node;
    uint64_t length = 1 + (i % 30 ? i % 40 : i * 23);
    node->array = make(zone, sizeof(Array) + 8 * length, ARRAY);
    node->array->length = length;
    Node *last = node->array->elements[length - 1] = make(NULL, sizeof(Node), NODE);
    last->value = seed + i;
  }
  return list;
}

static void check_list(const Node *list, uint64_t seed) {
  for (uint64_t i = NODES; i--; list = list->next) {
    require(list->value == seed + i);
    require(list->array->elements[list->array->length - 1]->value == seed + i);
  }
  require(!list);
}

static void *work(void *given) {
  Node **buffer = xdsl_escape_alloc_buffer(sizeof(Node *), true);
  Node **retained = malloc(sizeof *retained);
  for (uint64_t round = 0; round < ROUNDS; round++) {
    Zone *volatile zone = xdsl_escape_zone_open_slowly();
    *retained = xdsl_escape_retain(make_list(NULL, round));
    *buffer = make_list(zone, round + 1);
    xdsl_escape_zone_disown(zone);
    Node *volatile dying = make_list(zone, round + 2);
    usleep(100);
    check_list(dying, round + 2);
    xdsl_escape_zone_close_slowly(zone);
    make_list(NULL, 0);
    check_list(*buffer, round + 1);
    check_list(*retained, round);
    xdsl_escape_release(*retained);
  }
  xdsl_escape_free_buffer(buffer, true);
  free(retained);
  return given;
}

static atomic_int stage;

// Stands still as inlined code would between its check of a zone's limit and its use of the cursor.
static void *pause_in_zone(void *) {
  Zone *volatile zone = xdsl_escape_zone_open_slowly();
  make(zone, 512, ARRAY);
  char *volatile cursor = zone->cursor;
  for (stage = 1; stage != 2;)
    usleep(100);
  require(zone->limit > cursor);
  return NULL;
}

static void check_that_only_a_busy_span_stays(void) {
  Zone *volatile idle = xdsl_escape_zone_open_slowly();
  make(idle, 512, ARRAY);
  pthread_t thread;
  require(!xdsl_escape_pthread_create(&thread, NULL, pause_in_zone, NULL));
  while (stage != 1)
    usleep(100);
  for (uint64_t before = counters.collections; counters.collections == before;)
    make(NULL, 1 << 16, ARRAY);
  require(!idle->limit);
  stage = 2;
  require(!xdsl_escape_pthread_join(thread, NULL));
}

int main(void) {
  xdsl_escape_enter();
  check_that_only_a_busy_span_stays();
  for (int wave = 0; wave < 2; wave++) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
      require(!xdsl_escape_pthread_create(&threads[i], NULL, work, make_list(NULL, i)));
    for (int i = 0; i < THREADS; i++) {
      void *list;
      require(!xdsl_escape_pthread_join(threads[i], &list));
      check_list(list, i);
    }
  }
  xdsl_escape_stop();
  printf("%llu\n", (unsigned long long)counters.collections);
}
