/* As `escapes.c`, where the path looks contradictory only to a solver that follows callees and bits. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static int hits, state;

struct pair { int a, b; };
struct empty {};
static int after_pair(struct pair p, int x, struct empty e, _Complex int z, int y) { return p.b + 2 * x + 4 * y + __imag__ z; }
static void by_value(int x, int y) { if (x == 1 && y == 2 && after_pair((struct pair){0, 8}, x, (struct empty){}, 16i, y) == 34) hits++; }
static void spoil(struct pair p) { p.a = 1; state = p.a; }
static void own_copy(void) { struct pair p = {0, 0}; spoil(p); if (!p.a && state) hits++; }
static struct pair make(int n) { struct pair p = {n, n}; return p; }
static void returned(void) { struct pair p; p.a = 0; p = make(1); if (p.a) hits++; }
static int second(int n, ...) { va_list v; va_start(v, n); n = va_arg(v, int); va_end(v); return n; }
static void variadic(int n) { if (second(n, 1) != second(n, 2)) hits++; }
#ifdef __clang__
static void chained(int n) { hits++; }
#else
static void chained(int n) { int base = 1; int add(int k) { return base += k; } if (add(n) != add(n)) hits++; }
#endif
static int counter(void) { static int n; return n++; }
static void counted(void) { if (counter() != counter()) hits++; }

static volatile int port;
static int poll(void) { return port++; }
static void polled(void) { if (poll() != poll()) hits++; }
static int by_asm(int *p) { __asm__("" : "=r"(*p) : "0"(1)); return 0; }
static void assembled(void) { int n = 0; by_asm(&n); if (n) hits++; }
static int jumps(void) { __asm__ goto("" :::: out); return 1; out: return 0; }
static void jumped(void) { if (jumps()) hits++; }

static atomic_int ready;
static int message;
static void *publish(void *unused) { while (atomic_load(&ready) != 1); message = 1; atomic_store(&ready, 2); return 0; }
static void exchange(void) { atomic_store(&ready, 1); while (atomic_load(&ready) != 2); }
static void synchronised(void) { message = 0; exchange(); if (message) hits++; }
static void bump(atomic_int *p) { atomic_fetch_add(p, 1); }
static void bumped(void) { atomic_int n = 0; bump(&n); if (n) hits++; }
int signalled;
static void handle(int number) { signalled = 1; }
static void interrupt(void) { raise(SIGUSR1); }
static void handled(void) { signalled = 0; interrupt(); if (signalled) hits++; }
static jmp_buf back;
static int tried(void) { if (setjmp(back)) return state; state = 1; longjmp(back, 1); }
static void resumed(void) { state = 0; if (tried()) hits++; }

/* `replacements.c` has the definitions that run. */
__attribute__((weak)) int hook(void) { return 0; }
__attribute__((weak)) const int limits[2] = {0, 0};
static int ask(int i) { return hook() & limits[i]; }
static void replaced(int i) { if (ask(i & 1)) hits++; }
extern inline __attribute__((gnu_inline)) int outlined(void) { return 0; }
static void unless_inlined(void) { if (outlined()) state++; }
extern int absent __attribute__((weak));
static int *address(void) { return &absent; }
static void missing(void) { if (!address()) hits++; }

union word { unsigned whole; unsigned char bytes[4]; float real; struct { unsigned low : 3; int high : 5; }; };
static void set_real(union word *w) { w->real = 1; }
static void punned(union word *w) { w->whole = 0; set_real(w); if (w->whole) hits++; }
static void set_high(union word *w, int n) { w->high = n; }
static void fields(union word *w, int n) { w->bytes[0] = 7; set_high(w, n); if (n == 31 && w->high == -1 && w->low == 7 && w->bytes[0] != 7) hits++; }
struct __attribute__((scalar_storage_order("big-endian"))) wire { unsigned short n[2]; };
static const struct wire wires = {{1, 2}};
static void reversed(int i) { if (wires.n[i & 1] == 2) hits++; }
static int same(double x) { return x == x; }
static void unordered(double x) { if (!same(x)) hits++; }
static int high(unsigned __int128 n) { return n >> 64; }
static void wide(unsigned long n) { if (high((unsigned __int128)n + n)) hits++; }
static void shifts(int n, unsigned char by) { if (n == -1 && by == 31 && n >> by == -1 && (unsigned)n >> by == 1 && (1 << by) < 0) hits++; }
static void divides(int a, int b) { if (a == -7 && b == 2 && a / b == -3 && a % b == -1 && (unsigned)a / b > 7) hits++; }
#ifdef __clang__
static int next(int n) { return (unsigned)n + 1; }
#else
__attribute__((optimize("wrapv"), noipa)) static int next(int n) { return n + 1; }
#endif
static void wrapped(int n) { if (next(n) < n) hits++; }
static void overflowed(int n) { int sum; if (__builtin_add_overflow(n, 1, &sum) && sum < n) hits++; }

static void fill(int *p, int n) { for (int i = 0; i < n; i++) p[i] = i; }
static void filled(void) { int v[4] = {0}; v[2] = 0; fill(v, 4); if (v[2]) hits++; }
struct node { struct node *next; int mark; };
static void walk(struct node *at) { for (; at; at = at->next) at->mark = 1; }
static void walked(void) { struct node b = {0, 0}, a = {&b, 0}; walk(&a); if (b.mark) hits++; }
static int *either(int *a, int *b, int n) { return n ? a : b; }
static void chosen(int n) { int a = 0, b = 0; *either(&a, &b, n) = 1; if (a) hits++; }
static struct node *owner(int *mark) { return (struct node *)((char *)mark - __builtin_offsetof(struct node, mark)); }
static void contained(struct node *at) { at->next = at; owner(&at->mark)->next = 0; if (!at->next) hits++; }
static void outer(int *p) { int n = 0; if (!p) outer(&n); else *p = 1; if (n) hits++; }
static void swapped(int n) { int a = 0, b = 1; while (n--) { int t = a; a = b; b = t; if (n == 0 && a == 1 && b == 0) hits++; } }
static void tangled(int n) { int seen = 0; if (n) goto in; again: seen++; in: if (seen < 3) goto again; if (seen == 3) hits++; }
static void late(void) { for (int i = 0, sum = 0; i < 4; i++) { for (int j = 0; j < i; j++) sum += j; if (sum == 4) hits++; } }
static void *fresh(void) { return malloc(1); }
static void allocated(void) { void *a = fresh(), *b = fresh(); if (a != b) hits++; free(a), free(b); }
static void measured(char *s) { size_t n = strlen(s); s[1] = 0; if (strlen(s) != n) hits++; }

int main(void) {
  pthread_t thread;
  union word word;
  struct node node;
  char text[] = "abc";
  signal(SIGUSR1, handle);
  pthread_create(&thread, 0, publish, 0);
  by_value(1, 2), own_copy(), returned(), variadic(0), chained(1), counted(), polled(), assembled(), jumped();
  synchronised(), bumped(), handled(), resumed(), replaced(1), missing(), punned(&word), fields(&word, 31), reversed(1);
  unordered(__builtin_nan("")), wide(-1), shifts(-1, 31), divides(-7, 2), wrapped(0x7fffffff), overflowed(0x7fffffff);
  filled(), walked(), chosen(1), contained(&node), outer(0), swapped(5), tangled(1), late(), allocated(), measured(text);
  unless_inlined();
  pthread_join(thread, 0);
  return hits != 34;
}
