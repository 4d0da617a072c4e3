/* One of each construct that takes its own way through the exporter. */
#include <setjmp.h>
#include <stdarg.h>

struct flags { unsigned low : 3, on : 1; int delta : 5; char name[6]; int tail[]; };
struct entry { const char *name; short code; };
struct big { long words[8]; };
typedef int quad __attribute__((vector_size(16)));

static const struct entry entries[] = {{"a", 0x1234}, {"b", -2}};
static const unsigned char sizes[6] = {1, 2, [4] = 9};
const int replaceable[2] __attribute__((weak)) = {1, 2};
static int counter;
extern int maybe(int) __attribute__((weak));
extern void need(int, void *) __attribute__((nonnull));
extern struct big make(struct big);
jmp_buf jump;

int fields(struct flags *f, long i) { f->on = 1; return f->delta + f->name[i] + f->tail[i] + (f->low == 2 && f->on); }
int tables(int i) { return entries[i].code + sizes[i] + replaceable[i] + "text"[i] + counter++; }
int grid(int (*cells)[4][5], int i, int j) { return (*cells)[i][j]; }
long copies(struct big b) { b = make(b); return b.words[2]; }
int weak_call(int x) { need(0, &x); return maybe ? maybe(x) : x; }
quad lanes(quad a, quad b, int i) { a[1] = b[i]; return (a < b) & (a << 2); }
_Complex double turn(_Complex double z) { __real__ z = 1; return z * z; }
unsigned __int128 wide(unsigned __int128 x) { return x + ((unsigned __int128)1 << 127); }
long double third(long double x) { return x / 3.1L + 0.5; }
int bits(unsigned x) { return __builtin_popcount(x) + __builtin_clz(x) + __builtin_bswap32(x) + (x << 3 | x >> 29); }
double fused(double a, double b) { return __builtin_fma(a, b, __builtin_floor(a)); }
int overflows(int a, int b) { int sum; return __builtin_add_overflow(a, b, &sum) ? 0 : sum; }
int shared(int *p, volatile int *v) { __atomic_store_n(p, *v, 3); __atomic_thread_fence(5); return __atomic_load_n(p, 2); }
int assembly(int x, int *p) { __asm__("" : "+r"(x), "=m"(*p) : "m"(counter)); __asm__ goto("" :::: out); x++; out: return x; }
int again(int x) { if (setjmp(jump)) return x; need(0, &jump); return maybe(x); }
int sum(int n, ...) { va_list rest; va_start(rest, n); int s = va_arg(rest, int) + va_arg(rest, struct big).words[0]; va_end(rest); return s; }
int sized(int n) { int a[n][n]; a[1][2] = 3; need(0, a); return a[1][2]; }
#ifndef __clang__
int outer(int x) { int inner(int y) { return x += y; } return inner(1) + x; }
#endif
int choose(signed char c) { switch (c) { case -128 ... -3: case 7: return 1; case 9: default: return 2; case 0: __builtin_unreachable(); } }
void scale(float *restrict a, const float *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] > 0 ? b[i] * 2 : a[i]; }

int threaded(const char *code) {
  static void *const labels[] = {&&add, &&end};
  int total = 0;
add:
  total++;
  goto *labels[(int)*code++];
end:
  return total;
}

int parallel(int n) {
  int total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++) total += i;
  return total;
}
