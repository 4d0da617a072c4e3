/* A fixed amount of memory. When it is full, a move leads back into the function's root, which has a transition for
   each move. Windows then start afresh at each branch, so lines and branches stay right. */

/* Gives what the number was, unless the sum would pass `most`. */
static uptr primrose_add(uptr *number, uptr more, uptr most) {
  for (uptr old = LOAD(number); old <= most && more <= most - old;)
    if (SWAP_IF(number, &old, old + more))
      return old;
  return most;
}

static void *primrose_allocate(uptr bytes, int packed) {
  (void)packed;
  const uptr count = bytes / sizeof(uptr), first = primrose_add(&primrose_memory.header.used, count, WORDS);
  if (first == WORDS)
    return 0;
  /* Start-up code may run before `.bss` is cleared. */
  for (uptr index = 0; index < count; index++)
    primrose_memory.words[first + index] = 0;
  return primrose_memory.words + first;
}

static struct state *primrose_root(const struct context *context) { return (struct state *)(context->record + 1); }

static void primrose_note_move(const struct context *context, struct state *from, struct state *to, u32 move) {
  (void)context, (void)from, (void)to, (void)move;
}

/* The state that records nothing. Each of its transitions calls the runtime, which gives it again. */
static uptr primrose_lost(const struct context *context) { return (uptr)(context->unit + 1); }

/* Marks the function, and gives a word that holds the lost state. */
static uptr primrose_lost_frame(const struct context *context) {
  STORE(&context->record->capped, primrose_lost(context));
  return (uptr)&context->record->capped;
}

static uptr primrose_give_up(const struct context *context, u32 move) {
  primrose_lost_frame(context);
  const u32 slot = primrose_entry(context, NO_MOVE) / 4 - primrose_entry(context, move) / 4;
  return (uptr)(primrose_transitions(primrose_root(context)) + slot);
}
