// Stopping the other threads of a program, wherever they are: in its code, in C, or in Python.
//
// A signal makes the kernel put a thread's registers on its stack, and the handler waits there.
// Another collector in the process, such as libgc, may be stopping the same threads, and each could
// wait for ever for one that the other has. So a stop that takes too long is undone and tried
// again.

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap.h"

// By default it is ignored, debuggers pass it on, and those who use it expect spurious ones.
enum { STOP_SIGNAL = SIGURG };

enum { RUNNING, ASKED, STOPPED };

enum : long { FIRST_PATIENCE_NS = 10000000, MOST_PATIENCE_NS = 640000000 };

// A thread may be in several programs, and has one state. So only one of them stops it at a time.
static pthread_mutex_t world_lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t usual_mask;
static struct sigaction earlier_action;

// Returns false if the time ran out. Unlike libc's ways to wait, it is no cancellation point.
static bool wait_while(_Atomic uint32_t *word, uint32_t value, const struct timespec *timeout) {
  while (*word == value)
    if (syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, timeout) && errno == ETIMEDOUT)
      return false;
  return true;
}

static void wake(_Atomic uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX); }

static void handle_stop(int signal, siginfo_t *information, void *context) {
  int saved_errno = errno;
  Thread *thread = known_thread();
  char *here = __builtin_frame_address(0);
  // On another stack, such as that of a signal handler, the thread is asked again later.
  if (thread && thread->state == ASKED && is_own_stack(thread, here)) {
    thread->stopped_at = here;
    if (atomic_compare_exchange_strong(&thread->state, &(uint32_t){ASKED}, STOPPED)) {
      wake(&thread->state);
      wait_while(&thread->state, STOPPED, NULL);
    }
  }
  errno = saved_errno;
  // The signal may be meant for the host, or for the runtime of another build.
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN)
    return;
  if (earlier_action.sa_flags & SA_SIGINFO)
    earlier_action.sa_sigaction(signal, information, context);
  else
    earlier_action.sa_handler(signal);
}

static void install_handler(void) {
  struct sigaction action = {.sa_sigaction = handle_stop, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(STOP_SIGNAL, &action, &earlier_action);
}

void admit_thread(void) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, STOP_SIGNAL);
  pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
}

#define FOR_EACH_OTHER(mutator, collecting)                                                        \
  for (Mutator *mutator = (collecting)->program->mutators; mutator; mutator = mutator->next)       \
    if (is_interrupted(mutator, collecting))

static bool is_alone(Mutator *collecting) {
  FOR_EACH_OTHER(mutator, collecting) { return false; }
  return true;
}

static bool try_to_stop(Mutator *collecting, const struct timespec *patience) {
  pthread_mutex_lock(&world_lock);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual_mask);
  FOR_EACH_OTHER(mutator, collecting) {
    mutator->thread->state = ASKED;
    pthread_kill(mutator->thread->id, STOP_SIGNAL);
  }
  FOR_EACH_OTHER(mutator, collecting) {
    if (!wait_while(&mutator->thread->state, ASKED, patience))
      return false;
  }
  return true;
}

void stop_world(Mutator *collecting) {
  if (is_alone(collecting))
    return;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handler);
  struct timespec patience = {.tv_nsec = FIRST_PATIENCE_NS};
  while (!try_to_stop(collecting, &patience)) {
    resume_world(collecting);
    static _Atomic uint32_t never_set;
    wait_while(&never_set, 0, &(struct timespec){.tv_nsec = patience.tv_nsec / 8});
    patience.tv_nsec = smaller(2 * patience.tv_nsec, MOST_PATIENCE_NS);
  }
}

void resume_world(Mutator *collecting) {
  if (is_alone(collecting))
    return;
  FOR_EACH_OTHER(mutator, collecting) {
    mutator->thread->state = RUNNING;
    wake(&mutator->thread->state);
  }
  sigset_t mask = usual_mask;
  pthread_mutex_unlock(&world_lock);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
