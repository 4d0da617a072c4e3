/* Each kernel gets data that is as aligned as its default version needs, and no more. */
#include <stdint.h>
#include <stdio.h>

#define KERNEL __attribute__((noipa)) void
#define EACH for (int i = 0; i < n; i++)

typedef int32_t Lanes8 __attribute__((vector_size(32)));
typedef double Lanes64 __attribute__((vector_size(64)));
typedef struct { char tag; Lanes8 lanes[2]; } Nested;
typedef struct { _Alignas(64) int32_t v[16]; } Block;
typedef struct { _Alignas(16) int64_t v[64]; } Row;

static _Alignas(64) unsigned char arena[8192];
extern Lanes8 elsewhere[8];
__asm__(".pushsection .data; .balign 64; .zero 16; elsewhere: .fill 64, 4, 3; .popsection");

KERNEL pointers(Lanes64 *a, int n) { EACH a[i] = a[i] * a[i + 1] + 1; }
KERNEL members(Nested *a, int n) { EACH a[i].lanes[1] *= a[i].lanes[0]; }
KERNEL copies(Nested *a, int n) { EACH a[i] = a[i + 1], a[i].lanes[0] *= a[i].lanes[1]; }
KERNEL external(Lanes8 *a, int n) { EACH a[i] *= elsewhere[i & 7]; }
KERNEL filled(Lanes8 *a, int n) { EACH elsewhere[n & 3] = elsewhere[2] * a[i], elsewhere[1] += a[i]; }
KERNEL claimed(Block *a, int n) { EACH for (int j = 0; j < 16; j++) a[i].v[j] *= a[i].v[j] + 5; }
/* SSE2 cannot vectorise these. */
KERNEL cast(Row *restrict a, const Row *b, int n) { EACH a->v[i] = b->v[i] > a->v[i] ? b->v[i] : n; }
KERNEL search(int32_t *a, int n) { int i = 0; while (i < n && a[i] != a[-1]) i++; a[0] = i; }
KERNEL framed(int64_t *a, int n) {
  int64_t most[4];
  for (int j = 0; j < 4; j++) most[j] = a[j] > a[j + 4] ? a[j] : a[j + 4];
  EACH a[i] = a[i] > a[i + 1] ? n : a[i];
  a[0] = most[n & 3];
}

#ifdef __x86_64__
/* Calls with a stack that is aligned to only 8 bytes, as a hand-written `_start` may. */
void askew(void *data, int n, void (*kernel)(int64_t *, int));
__asm__(".pushsection .text; askew: call *%rdx; ret; .popsection");
#else
#define askew(data, n, kernel) kernel(data, n)
#endif

int main(void) {
  unsigned digest = 0;
  for (volatile int i = 0; i < 8192; i++) arena[i] = i * 7 % 61;
  pointers((void *)(arena + 16), 40);
  members((void *)(arena + 16), 40);
  copies((void *)(arena + 48), 40);
  external((void *)arena, 40);
  filled((void *)arena, 40);
  claimed((void *)(arena + 16), 40);
  cast((void *)(arena + 1), (void *)(arena + 4099), 60);
  search((void *)(arena + 5), 900);
  askew((void *)arena, 41, framed);
  for (volatile int i = 0; i < 8192; i++) digest = digest * 31 + arena[i];
  printf("%x\n", digest);
}
