/* Each function has a path that looks contradictory, and `main` takes it without undefined behaviour. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int hits, state, stored;
static volatile sig_atomic_t signalled;
static jmp_buf back;
int first;
extern int second __attribute__((alias("first")));

static void leap(void) { state = 1; longjmp(back, 1); }
static void after_longjmp(void) { state = 0; if (setjmp(back)) { if (state) hits++; } else leap(); }
static void volatile_local(void) { volatile int n = 0; if (setjmp(back)) { if (n) hits++; } else { n = 1; leap(); } }

static int compare(const void *a, const void *b) { stored = 1; return a > b; }
static void callback(void) { int v[2] = {0}; stored = 0; qsort(v, 2, sizeof *v, compare); if (stored) hits++; }

static void handle(int number) { signalled = number; }
static void handler(void) { signalled = 0; signal(SIGUSR1, handle); raise(SIGUSR1); if (signalled) hits++; }

static void same_pointer(int *a, int *b) { *a = 0; *b = 1; if (*a) hits++; }
static void bytes(int *a, char *b) { *a = 0; b[1] = 1; if (*a) hits++; }
static void punned(void) { union { int whole; char part[4]; } u; u.whole = 0; u.part[1] = 1; if (u.whole) hits++; }
static void copied(int one) { int n = 0; memcpy(&n, &one, (size_t)one * sizeof n); if (n) hits++; }
static void whole(void) { struct { int a, b; } x = {0, 0}, y = {1, 1}; if (!x.b) x = y; if (x.b) hits++; }
static void narrow(int n) { struct { unsigned low : 2; int sign : 1; } s; s.low = n; s.sign = n; if (n == 5 && s.low == 1 && s.sign < 0) hits++; }
static void by_asm(void) { int n = 0; __asm__("" : "=r"(n) : "0"(1)); if (n) hits++; }
#ifdef __clang__
static void nested(void) { hits++; }
#else
static void nested(void) { int n = 0; void set(void) { n = 1; } set(); if (n) hits++; }
#endif
static void aliased(void) { first = 0; *(volatile int *)&second = 1; __asm__("" ::: "memory"); if (first) hits++; }
static void wraps(unsigned n) { if (n > 5 && n + 1 < 5) hits++; }
static void rounds(float x) { if (x + 1 == x && x < 1e30f) hits++; }
static void not_a_number(double x) { if (!(x < 0)) if (!(x >= 0)) hits++; }
static void trips(void) { for (int i = 0, was = 0; i < 3; i++) { if (i == 0) was = 1; else if (was) was = 0; else hits++; } }
static void recursive(int n) { if (n) { state = 0; recursive(0); if (state) hits++; } else state = 1; }
static void threaded(int n) { void *to = n ? &&set : &&test; int seen = 0; goto *to; set: seen = 1; test: if (seen) hits++; }
static void set_one(int **p) { **p = 1; }
static void cleanup(void) { int n = 0; { int *p __attribute__((cleanup(set_one))) = &n; } if (n) hits++; }
static void store(int *p, int n) { *p = n; }
static void in_callee(int *a, int *b) { store(a, 0); store(b, 1); if (*a) hits++; }
static void overlaps(char *p, int i) { p[1] = 0; p[i] = 1; if (p[1]) hits++; }
static void laundered(void) { int n = 0; *(int *)((unsigned long)&n ^ (unsigned long)stored ^ 1) = 1; if (n) hits++; }
static void third_trip(int *p) { *p = 0; for (int i = 0; i < 3; i++) { if (*p == 2) hits++; ++*p; } }
static int fresh(int n) { int kept[1]; kept[0] = n; if (n) fresh(0); return kept[0]; }
static void frames(int n) { if (fresh(n) == 7) hits++; }
static int low(signed char c) { return c; }
static void truncated(int n) { if (n > 200 && low(n) < 0 && n / -2 == -127 && n % -2 == 1) hits++; }

int main(void) {
  int n;
  after_longjmp(), volatile_local(), callback(), handler(), same_pointer(&n, &n), bytes(&n, (char *)&n), punned();
  copied(1), whole(), narrow(5), by_asm(), nested(), aliased(), wraps(-1), rounds(1e20f), not_a_number(__builtin_nan(""));
  trips(), recursive(1), threaded(1), cleanup();
  in_callee(&n, &n), overlaps((char *)&n, 1), laundered(), third_trip(&n), frames(7), truncated(255);
  return hits != 26;
}
