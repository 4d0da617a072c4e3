/* Threads make the first call of a dispatched function together, before any constructor has detected the CPU.
   Each round is a new process, whose status is the version that all its threads ran. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 16, VERSIONS = 3 };

/* The arguments must live through the detection. */
#define VERSION(list, number) \
  __attribute__((target_version(list))) long weigh(long a, long b, long c, double d, double e) { \
    return VERSIONS * (a + 2 * b + 3 * c + (long)(4 * d + 5 * e)) + number; \
  }
VERSION("default", 0)
VERSION(LOW, 1)
VERSION(HIGH, 2)

static int arrived, tally[256];

static void *race(void *own) {
  const long n = (long)own;
  __atomic_add_fetch(&arrived, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < THREADS)
    sched_yield();
  const long first = weigh(n, n, n, n, n), second = weigh(n, n, n, n, n);
  return (void *)(first == second ? first - VERSIONS * 15 * n : -1);
}

static int one_round(void) {
  pthread_t threads[THREADS];
  void *versions[THREADS];
  const int free_descriptor = dup(1);
  close(free_descriptor);
  for (long n = 0; n < THREADS; n++)
    if (pthread_create(&threads[n], 0, race, (void *)n))
      return 100;
  for (int n = 0; n < THREADS; n++)
    if (pthread_join(threads[n], &versions[n]) || versions[n] != versions[0])
      return 101;
  /* Detection this early reads the environment from a file. */
  return dup(1) == free_descriptor ? (long)versions[0] : 102;
}

static void all_rounds(void) {
  for (int round = 0, status; round < ROUNDS; round++) {
    if (fork() == 0)
      _exit(one_round());
    wait(&status);
    tally[WIFEXITED(status) ? WEXITSTATUS(status) : 103]++;
  }
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = all_rounds;

int main(void) {
  for (int version = 0; version < 256; version++)
    if (tally[version])
      printf("%d rounds ran version %d\n", tally[version], version);
}
