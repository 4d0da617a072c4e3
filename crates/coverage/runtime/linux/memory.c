/* The private memory that states are in. */

enum {
  /* A 32-bit program has little address space to spare. */
  DEFAULT_MEMORY = sizeof(uptr) < 8 ? 64 << 20 : 256 << 20,
  /* The run file has room for one node for each this many bytes of memory. */
  MEMORY_PER_NODE = 64,
};

/* One mapping of words, whose first is their number. A place is an index into it. */
static struct {
  uptr *base;
  /* The cap, in bytes. */
  uptr size;
  /* The words in use at the bottom, and in the upper half those at the top. */
  uptr used;
  int started;
  /* The facts from before the constructor, from an ifunc resolver for instance. The latest is first. */
  struct fact *early;
} primrose_memory;

static void primrose_map_memory(void) {
  uptr *base = LOAD(&primrose_memory.base);
  if (!primrose_memory.size)
    primrose_memory.size = DEFAULT_MEMORY;
  while (!base) {
    const uptr size = LOAD(&primrose_memory.size);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    const long mapped = SYSCALL(mmap, 0, size, PROT_READ | PROT_WRITE, flags, -1);
    if (IS_ERROR(mapped)) {
      if (size <= SMALLEST_PAGE)
        return;
      uptr expected = size;
      SWAP_IF(&primrose_memory.size, &expected, size / 8);
      continue;
    }
    /* Clearing a huge page would double the time that a short program takes. */
    SYSCALL(madvise, mapped, size, MADV_NOHUGEPAGE);
    *(uptr *)mapped = size / sizeof *base;
    if (SWAP_IF(&primrose_memory.base, &base, (uptr *)mapped))
      base = (uptr *)mapped;
    else
      SYSCALL(munmap, mapped, size);
  }
}

/* Code can run before the constructor, in an ifunc resolver or for another library's constructor. */
#if TUNED
__attribute__((noinline)) static void primrose_map_early(void) { primrose_keeping_vectors(primrose_map_memory); }
#else
/* The C library may not have been relocated yet. */
static void *primrose_allocate_early(uptr bytes) {
  static _Alignas(8) char primrose_early[256 << 10];
  static uptr primrose_early_used;
  const uptr start = __atomic_fetch_add(&primrose_early_used, (bytes + 7) / 8 * 8, __ATOMIC_RELAXED);
  return start + bytes <= sizeof primrose_early ? primrose_early + start : 0;
}
#endif

/* What is `packed` comes from the bottom, and all else from the top. */
static void *primrose_allocate(uptr bytes, int packed) {
  if (!LOAD(&primrose_memory.base) && !primrose_memory.started)
#if TUNED
    primrose_map_early();
#else
    return primrose_allocate_early(bytes);
#endif
  uptr *base = LOAD(&primrose_memory.base);
  if (!base)
    return 0;
  packed |= !TUNED;
  const uptr words = bytes / sizeof *base, cap = LOAD(&primrose_memory.size) / sizeof *base;
  for (uptr used = LOAD(&primrose_memory.used);;) {
    const uptr bottom = 1 + (u32)used, top = (u64)used >> 32;
    if (bottom + top + words > (cap < base[0] ? cap : base[0]))
      return 0;
    if (SWAP_IF(&primrose_memory.used, &used, used + (packed ? words : (u64)words << 32)))
      return base + (packed ? bottom : base[0] - top - words);
  }
}
