// What an object can hold besides plain functions and variables.
#include <stdio.h>

#include "width.h"

// The compiler numbers static variables, and only one build has this one.
APART static int first(void) {
#if WIDTH > 16
  static int count[3] = {7};
  return count[0]++;
#else
  return 0;
#endif
}
APART static int second(void) {
  static int count = 5;
  return count++;
}

int common[4];
const char *greeting = "hello";
__thread int own = 3;
APART static const char *label(void) { return WIDTH > 16 ? "wide" : "narrow"; }
const char *(*labeller)(void) = label;

APART static int is_self(void *address) { return (address == (void *)is_self) * WIDTH; }
int original(void) { return WIDTH; }
int alias(void) __attribute__((alias("original")));
__attribute__((weak)) int absent(void);

APART static int jump(int to) {
  static void *labels[] = {&&low, &&high};
  goto *labels[to];
low:
  return WIDTH;
high:
  return WIDTH + 1;
}

APART static int choose(int n) {
  switch (n) {
  case 0: return WIDTH;
  case 1: return puts("one");
  case 2: return second();
  case 3: return first();
  case 4: return own++;
  case 5: return common[1]++;
  default: return 9;
  }
}

APART static int look_up(unsigned i) {
  const int values[] = {WIDTH, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4};
  return values[i % 20];
}

#if WIDTH > 16
__attribute__((constructor)) static void only_wide(void) { puts("a wide start"); }
__attribute__((visibility("hidden"))) APART int hidden(void) { return WIDTH; }
#else
__attribute__((destructor(200))) static void only_narrow(void) { puts("a narrow end"); }
#define hidden() 0
#endif
__attribute__((constructor)) static void start(void) { printf("start %d\n", WIDTH); }

__attribute__((section("registry"), used)) static const char *(*entry)(void) = label;
extern const char *(*__start_registry[])(void), *(*__stop_registry[])(void);
__attribute__((section("special"))) APART static int placed(void) { return WIDTH; }
__attribute__((section("special"))) APART static int beside(void) { return 2; }

static int resolved(void) { return WIDTH; }
static int (*resolver(void))(void) { return resolved; }
int indirect(void) __attribute__((ifunc("resolver")));

__asm__(".pushsection .rodata.word\n.balign 4\n.globl word\nword: .4byte 77\n.popsection");
extern const int word;

#ifdef __x86_64__
__attribute__((target_clones("default", "arch=x86-64-v3", "popcnt"))) int bits(unsigned n) {
  return __builtin_popcount(n) + WIDTH;
}
#else
#define bits(n) 0
#endif

int main(int count, char **words) {
  int (*volatile self)(void *) = is_self, (*volatile named)(void) = original, (*volatile other)(void) = alias;
  for (int n = 0; n < 14; n++)
    printf("%d ", choose(n % 7));
  printf("%s %s %d %d %d\n", greeting, labeller(), labeller == label, self(self), named == other);
  printf("%d %d %d %d %d\n", jump(count), look_up(count - 1), hidden(), absent ? absent() : 0, other());
  printf("%d %s %d %d\n", (int)(__stop_registry - __start_registry), __start_registry[0](), placed(), beside());
  printf("%d %d %d\n", indirect(), word, bits(count + !words));
}
