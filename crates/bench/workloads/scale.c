/* The driver of every scale case, built plain. It follows a definition of SIZE, and the case adds `drive`. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

unsigned samples[64], length = 64, gain = 3, input[2 * SIZE + 64];
static unsigned long checksum;

unsigned subject(unsigned);
static void drive(unsigned run);

void note(unsigned value) { __atomic_fetch_add(&checksum, value * 0x9e3779b97f4a7c15u >> 7, __ATOMIC_RELAXED); }

int main(int count, char **words) {
  drive(count > 1 ? atoi(words[1]) : 0);
  for (unsigned i = 0; i < length; i++)
    note(samples[i]);
  printf("%lx\n", checksum);
}
