/* A host of chains.mlir. It runs the check that its first argument names, and with a second
 * argument it starts the collector itself. */
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

long chain(long n);
void *wrapper(void), *array(long length), *box(long value);

static void *work(void *wrong) {
  for (long n = 1; n < 30000; n *= 3) *(long *)wrong += chain(n) != n * (n - 1);
  return NULL;
}

/* In each wave, new threads take over the places of the last. */
static void threads(void) {
  pthread_t started[4];
  long wrong[4] = {0};
  for (int wave = 0; wave < 5; wave++) {
    for (int i = 0; i < 4; i++) pthread_create(&started[i], NULL, work, &wrong[i]);
    for (int i = 0; i < 4; i++) pthread_join(started[i], NULL);
  }
  printf("%ld %d\n", wrong[0] + wrong[1] + wrong[2] + wrong[3], GC_get_gc_no() > 3);
}

static void sizes(void) { printf("%zu %zu\n", GC_size(wrapper()), GC_size(array(2))); }

/* Whether the addresses of large arrays, as numbers in objects, keep those alive. */
static void numbers(void) {
  void *volatile boxes[50];
  for (int i = 0; i < 50; i++) boxes[i] = box((long)array(1 << 17));
  GC_gcollect();
  printf("%d\n", GC_get_heap_size() - GC_get_free_bytes() > 25 << 20);
}

/* The collections in 200 MB of litter, and the heap's MiB, while so many objects stay alive. */
static void pace(long live) {
  void **volatile kept = NULL;
  wrapper();
  for (long i = 0; i < live; i++) {
    void **cell = GC_malloc(24);
    *cell = kept;
    kept = cell;
  }
  long before = GC_get_gc_no();
  for (long i = 0; i < 12500000; i++) wrapper();
  printf("%ld %zu\n", GC_get_gc_no() - before, GC_get_heap_size() >> 20);
}

int main(int count, char **words) {
  if (count > 2) GC_INIT();
  if (!strcmp(words[1], "threads")) threads();
  if (!strcmp(words[1], "sizes")) sizes();
  if (!strcmp(words[1], "numbers")) numbers();
  if (!strcmp(words[1], "idle")) pace(0);
  if (!strcmp(words[1], "busy")) pace(1 << 17);
}
