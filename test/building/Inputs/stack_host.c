#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

void *box(int64_t value);
int64_t unbox(void *box);
void push(int64_t value);
int64_t pop(void);

/* Gives 7, from a box that only this thread's stack holds while much garbage is made. */
static void *churn(void *unused) {
  void *volatile held = box(7);
  for (int i = 0; i < 1000000; i++)
    box(-1);
  return (void *)unbox(held);
}

static void *fill(void *unused) {
  for (int i = 1; i <= 1000; i++)
    push(i);
  return NULL;
}

int main(void) {
  /* The thread that makes the first call ends before the others begin. */
  pthread_t threads[3];
  pthread_create(&threads[0], NULL, fill, NULL);
  pthread_join(threads[0], NULL);

  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, churn, NULL);
  long held = (long)churn(NULL), total = 0;
  for (int i = 0; i < 3; i++) {
    void *result;
    pthread_join(threads[i], &result);
    held += (long)result;
  }
  for (int i = 0; i < 1000; i++)
    total += pop();
  printf("%ld %ld\n", held, total);
  pop();
}
