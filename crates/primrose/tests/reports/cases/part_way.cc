// Each line that says "ran" must be counted as run, and each that says "never" as not run.
#include <csetjmp>
#include <csignal>
#include <cstdlib>

static jmp_buf place;
static volatile int steps;

static void leave(int how) {
  if (how == 0)        // ran
    throw how;         // ran
  if (how == 1)        // ran
    longjmp(place, 1); // ran
  raise(SIGKILL);      // ran
  steps++;             // never
}

static void thrown() {
  steps++;  // ran
  leave(0); // ran
  steps++;  // never
}

static void jumped() {
  steps++;  // ran
  leave(1); // ran
  steps++;  // never
}

static void killed() {
  steps++;       // ran
  leave(2);      // ran
  if (steps > 0) // never
    steps++;     // never
}

void unused() {
  steps++; // never
}

int main() {
  try {
    thrown(); // ran
    steps++;  // never
  } catch (int) {
    steps++; // ran
  }
  if (!setjmp(place)) { // ran
    jumped();           // ran
    steps++;            // never
  }
  killed(); // ran
  unused(); // never
}
