/* A host of shared_counter.mlir. Its threads are plain ones, unknown to the collector. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sched.h>

int64_t create(bool escapes, int64_t start);
void add(int64_t n);
int64_t total(void);

enum { THREADS = 4, ROUNDS = 200000 };
static pthread_t threads[THREADS];

static void *work(void *unused) {
  add(ROUNDS);
  return NULL;
}

static void start_threads(void) {
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
}

static void join_threads(void) {
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

void published(void) {
  start_threads();
  for (int i = 0; i < 100; i++) sched_yield();
}

static void *begin(void *unused) {
  create(true, 1000);
  return NULL;
}

int main(void) {
  /* The thread that starts the runtime ends first, and a second wave follows the first. */
  pthread_t first;
  pthread_create(&first, NULL, begin, NULL);
  pthread_join(first, NULL);
  join_threads();
  start_threads();
  join_threads();
  printf("%lld\n", (long long)total());
}
