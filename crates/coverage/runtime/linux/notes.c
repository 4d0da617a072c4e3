/* What an automaton's news becomes: facts for the run file, at once or when the constructor has opened that. */

/* Some bits of a word; or a move from a state; or, with neither, that an automaton hit the cap. */
struct fact {
  struct fact *next;
  u64 *word, bits;
  struct context context;
  struct state *from, *to;
  u32 move;
};

static void primrose_store(const struct fact *fact) {
  if (TUNED && fact->word)
    return primrose_store_bits(fact->word, fact->bits);
  u32 stored = fact->from ? fact->from->stored : 0;
  for (u32 index = primrose_table(&fact->context, 2 * (fact->move + 1) + 1), more = 1; stored && more; index++) {
    const u32 entry = primrose_table(&fact->context, index);
    stored = primrose_store_step(stored, entry / 2);
    more = entry & 1;
  }
  if (!stored)
    primrose_store_capped(fact->context.automaton);
  else if (fact->to)
    fact->to->stored = stored;
}

static void primrose_note(struct fact fact) {
  if (LOAD(&primrose_run.header))
    return primrose_store(&fact);
  struct fact *kept = primrose_memory.started ? 0 : primrose_allocate(sizeof fact, 0);
  if (kept) {
    *kept = fact;
    kept->next = __atomic_exchange_n(&primrose_memory.early, kept, __ATOMIC_ACQ_REL);
  }
}

static void primrose_note_move(const struct context *context, struct state *from, struct state *to, u32 move) {
  primrose_note((struct fact){.context = *context, .from = from, .to = to, .move = move});
}

/* The state whose transitions all lead back to itself. */
static uptr primrose_lost(const struct context *context) { return (uptr)AT(context->unit, context->unit->lost); }

/* Marks the function, which records nothing more in this call. */
static uptr primrose_give_up(const struct context *context, u32 move) {
  (void)move;
  primrose_note((struct fact){.context = *context});
  uptr *lost = (uptr *)primrose_lost(context);
  if (!LOAD(&lost[0]))
    for (u32 index = context->unit->lost_size; index-- > 0;)
      STORE(&lost[index], (uptr)lost);
  return (uptr)lost;
}

/* A word that holds the lost state, as each word of that does. */
static uptr primrose_lost_frame(const struct context *context) { return primrose_give_up(context, NO_MOVE); }

static struct state *primrose_root(const struct context *context) { return LOAD(&context->automaton->root); }
