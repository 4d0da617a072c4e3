/* Functions that must exist once, with loops that gain. */
#include <stdio.h>

#define LOOP for (int i = 0; i < count; i++) data[i] = data[i] * data[i] + 3
unsigned data[999];

__attribute__((noipa)) void threaded(const char *program, int count) {
  static void *const steps[] = {&&stop, &&square, &&bump};
  goto *steps[(int)*program++];
square:
  LOOP;
  goto *steps[(int)*program++];
bump:
  data[count / 2]++;
  goto *steps[(int)*program++];
stop:;
}

__attribute__((noipa)) void labelled(int count) {
  __asm__ volatile("just_once: nop");
  LOOP;
}

__attribute__((noinline, noclone)) void unique(int count) {
  __asm__ volatile("nop");
  LOOP;
}

__attribute__((noipa)) void label_last(int count) {
  LOOP;
  __asm__ volatile("at_last: nop");
}

int main(void) {
  for (volatile int count = 0; count < 999; count += 1 + count) {
    threaded("\1\2\2\1", count);
    labelled(count);
    unique(count);
    label_last(count);
    printf("%u %u\n", data[0], data[count / 2]);
  }
}
