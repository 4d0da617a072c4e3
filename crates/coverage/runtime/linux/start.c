/* The constructor. It opens the run file before the program can change its folder, user or environment.
   It also takes all the memory and disk that will be needed, since no system call may follow it: the program may
   have forbidden them, or be holding values in registers that they clear. */

extern char **__environ __attribute__((weak));
extern unsigned long getauxval(unsigned long) __attribute__((weak));

static int primrose_is_privileged(void) {
  if (getauxval)
    return getauxval(AT_SECURE) != 0;
  return SYSCALL(getuid) != SYSCALL(geteuid) || SYSCALL(getgid) != SYSCALL(getegid) ||
         SYSCALL(prctl, PR_GET_DUMPABLE) != 1;
}

/* `prefix` ends with its equals sign. An empty variable is as none. */
static const char *primrose_variable(const char *prefix) {
  if (!&__environ || !__environ || primrose_is_privileged())
    return 0;
  for (char **entry = __environ; *entry; entry++) {
    const char *text = *entry, *rest = prefix;
    while (*rest && *text == *rest)
      text++, rest++;
    if (!*rest && *text)
      return text;
  }
  return 0;
}

/* Bytes, with K, M or G after them or not. */
static u64 primrose_memory_cap(const char *text) {
  const u64 most = (u64)(sizeof(uptr) < 8 ? 1 : 16) << 30;
  u64 size = 0;
  for (; text && *text >= '0' && *text <= '9' && size <= most; text++)
    size = 10 * size + (*text - '0');
  if (size == 0)
    return DEFAULT_MEMORY;
  const char unit = *text | ' ';
  size = size < most ? size << (unit == 'k' ? 10 : unit == 'm' ? 20 : unit == 'g' ? 30 : 0) : most;
  return size - 1 < most ? size : most;
}

/* No state is without a node, but for roots, whose transitions are no more than the nodes. */
static u64 primrose_enough_memory(void) {
  u64 widest = 0;
  FOR_EACH_UNIT(unit) {
    if (unit->has_frames)
      return -1;
    widest = unit->lost_size > widest ? unit->lost_size : widest;
  }
  return primrose_least(primrose_enough_nodes(), (u32)-1) * (2 * sizeof(struct state) + (widest + 1) * sizeof(uptr));
}

static void primrose_open(void) {
  /* The linker may have dropped every covered function, or kept the call of a copy that lost to this one. */
  if (UNITS_SIZE == 0 || primrose_memory.started)
    return;
  const u64 needed = primrose_enough_memory();
  u64 cap = primrose_memory_cap(primrose_variable("PRIMROSE_MEMORY="));
  /* The program's own allocations count against the same limits. */
  if (needed)
    cap = primrose_least(cap, primrose_least(primrose_limit(RLIMIT_AS), primrose_limit(RLIMIT_DATA)) / 4);
  const char *folder = primrose_variable("PRIMROSE_DATA="), *test = primrose_variable("PRIMROSE_TEST=");
  primrose_open_run(folder ? folder : primrose_default_folder, test ? test : "", cap / MEMORY_PER_NODE);
  primrose_memory.size = primrose_least(cap, primrose_memory.base ? primrose_memory.size : needed);
  if (needed)
    primrose_map_memory();
  primrose_memory.started = 1;

  struct fact *oldest = 0;
  for (struct fact *fact = primrose_memory.early, *next; fact; fact = next) {
    next = fact->next;
    fact->next = oldest;
    oldest = fact;
  }
  for (; oldest && primrose_run.header; oldest = oldest->next)
    primrose_store(oldest);
}

__attribute__((used)) static void primrose_construct(void) {
#if TUNED
  primrose_open();
#else
  const int error = errno;
  primrose_open();
  errno = error;
#endif
}
