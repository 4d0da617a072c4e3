/* Runs one branchy function in N threads, and prints the CPU seconds that the slowest thread took. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static unsigned hot(unsigned state) {
  unsigned sum = 0;
  for (int i = 0; i < 64; i++) {
    if (i & 1)
      sum += state;
    if (i & 2)
      sum ^= state >> 3;
    if (i % 5 == 0)
      state = state * 1664525 + 1013904223;
  }
  return sum;
}

static void *work(void *seconds) {
  volatile unsigned state = 1;
  for (long round = 0; round < 3000000; round++)
    state += hot(state);
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  *(double *)seconds = used.tv_sec + used.tv_nsec / 1e9;
  return NULL;
}

int main(int argc, char **argv) {
  const int count = argc > 1 && atoi(argv[1]) == 2 ? 2 : 1;
  pthread_t threads[2];
  double seconds[2] = {0, 0};
  for (int i = 0; i < count; i++)
    if (pthread_create(&threads[i], NULL, work, &seconds[i]) != 0)
      return 1;
  for (int i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
  printf("%f\n", seconds[0] > seconds[1] ? seconds[0] : seconds[1]);
  return 0;
}
