/* What covered code calls when it does something for the first time in this process.

   A move is one step or a few. An automaton's state is the longest run of recent moves that ends at no segment twice.
   States form a trie in private memory. Covered code holds a state by the address of its transitions. It goes on by
   `state = state[slot]`, stores nothing, and comes here only if that gives an odd number: a transition that nobody
   has taken. Each load waits for the one before, so transitions are packed apart from all that only we read. */

enum {
  DEFAULT_MEMORY = 256 << 20,
  /* The run file has room for one node for each this many bytes of memory. */
  MEMORY_PER_NODE = 64,
  /* The low bits of a transition that is not yet known. The rest is its state's place in memory, and its slot in
     the upper half but one bit; or, for a start, the automaton's offset in its unit, and the move in the upper half. */
  UNKNOWN = 1, UNKNOWN_START = 3, SLOT_SHIFT = 33,
  /* The most transitions of a state that is packed. A wider one would put the others far apart. */
  NARROW = 8,
  /* The low bits of an event. The rest is the number of a word, or of a bit. */
  EVENT_MOVE = 0, EVENT_RECORD = 1, EVENT_MARK = 2,
};

/* What a root has for a move. It is the one before the first, as in the tables. */
#define NO_MOVE ((u32)-1)

struct state {
  struct state *parent;
  u32 move;
  /* Its node in the run file, as a parent, or 0. */
  u32 stored;
  /* The offset of its automaton in the unit. */
  u32 automaton;
  /* The place of its transitions in memory. */
  u32 transitions;
};

/* One function's automaton, and where it is. */
struct context {
  struct unit *unit;
  struct automaton *automaton;
};

static struct context primrose_context(struct unit *unit, u32 offset) {
  return (struct context){unit, AT(unit, offset)};
}

static u32 primrose_table(const struct context *context, u32 index) {
  const void *tables = AT(context->unit, context->unit->tables);
  index += context->automaton->table;
  return context->unit->entry_size == 2 ? ((const u16 *)tables)[index] : ((const u32 *)tables)[index];
}

static u32 primrose_entry(const struct context *context, u32 move) { return primrose_table(context, 2 * (move + 1)); }

/* The move in slot 0 of the states that end with `move`. */
static u32 primrose_last_after(const struct context *context, u32 move) { return primrose_entry(context, move) / 4; }

/* Some bits of a word; or a move from a state; or, with neither, that an automaton hit the cap. */
struct fact {
  struct fact *next;
  u64 *word, bits;
  struct context context;
  struct state *from, *to;
  u32 move;
};

/* One mapping of words, whose first is their number. A place is an index into it. */
static struct {
  u64 *base;
  /* The cap, in bytes. */
  u64 size;
  /* The words in use at the bottom, and in the upper half those at the top. */
  u64 used;
  int started;
  /* The facts from before the constructor, from an ifunc resolver for instance. The latest is first. */
  struct fact *early;
} primrose_memory;

static void primrose_map_memory(void) {
  u64 *base = LOAD(&primrose_memory.base);
  if (!primrose_memory.size)
    primrose_memory.size = DEFAULT_MEMORY;
  while (!base) {
    const u64 size = LOAD(&primrose_memory.size);
    const long mapped = SYSCALL(mmap, 0, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (mapped < 0) {
      if (size <= SMALLEST_PAGE)
        return;
      u64 expected = size;
      SWAP_IF(&primrose_memory.size, &expected, size / 8);
      continue;
    }
    /* Clearing a huge page would double the time that a short program takes. */
    SYSCALL(madvise, mapped, size, MADV_NOHUGEPAGE);
    *(u64 *)mapped = size / sizeof *base;
    if (SWAP_IF(&primrose_memory.base, &base, (u64 *)mapped))
      base = (u64 *)mapped;
    else
      SYSCALL(munmap, mapped, size);
  }
}

/* Code can run before the constructor, in an ifunc resolver or for another library's constructor. */
__attribute__((noinline)) static void primrose_map_early(void) { primrose_keeping_vectors(primrose_map_memory); }

/* What is `packed` comes from the bottom, and all else from the top. */
static void *primrose_allocate(u64 bytes, int packed) {
  if (!LOAD(&primrose_memory.base) && !primrose_memory.started)
    primrose_map_early();
  u64 *base = LOAD(&primrose_memory.base);
  if (!base)
    return 0;
  const u64 words = bytes / sizeof *base, cap = LOAD(&primrose_memory.size) / sizeof *base;
  for (u64 used = LOAD(&primrose_memory.used);;) {
    const u64 bottom = 1 + (u32)used, top = used >> 32;
    if (bottom + top + words > (cap < base[0] ? cap : base[0]))
      return 0;
    if (SWAP_IF(&primrose_memory.used, &used, used + (packed ? words : words << 32)))
      return base + (packed ? bottom : base[0] - top - words);
  }
}

static void primrose_store(const struct fact *fact) {
  if (fact->word)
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

/* Out of memory: marks the function, and gives transitions that all lead back to themselves. */
static u64 primrose_give_up(const struct context *context) {
  primrose_note((struct fact){.context = *context});
  u64 *lost = AT(context->unit, context->unit->lost);
  if (!LOAD(&lost[0]))
    for (u32 index = context->unit->lost_size; index-- > 0;)
      STORE(&lost[index], (u64)lost);
  return (u64)lost;
}

static u64 *primrose_transitions(const struct state *state) { return primrose_memory.base + state->transitions; }

static u64 primrose_unknown(const struct state *state, u64 slot) {
  return slot << SLOT_SHIFT | ((const u64 *)state - primrose_memory.base) << 2 | UNKNOWN;
}

static struct state *primrose_owner(u64 unknown) {
  return (struct state *)(primrose_memory.base + unknown % ((u64)1 << SLOT_SHIFT) / 4);
}

/* `held` says that covered code is about to be in the state. */
static struct state *primrose_new_state(const struct context *context, struct state *parent, u32 move, int held) {
  const u32 last = primrose_last_after(context, move);
  u32 count = parent ? 1 : last + 1;
  while (parent && !(primrose_entry(context, last + 1 - count) & FIRST_MOVE))
    count++;
  u64 *transitions = primrose_allocate(count * sizeof *transitions, held && count <= NARROW);
  struct state *state = transitions ? primrose_allocate(sizeof *state, 0) : 0;
  if (state) {
    const u32 automaton = (char *)context->automaton - (char *)context->unit;
    *state = (struct state){parent, move, 0, automaton, transitions - primrose_memory.base};
    for (u32 slot = 0; slot < count; slot++)
      transitions[slot] = primrose_unknown(state, slot);
  }
  return state;
}

/* Sets a transition unless somebody else has, and gives where it leads. */
static u64 primrose_link(u64 unknown, u64 target) {
  u64 *transition = primrose_transitions(primrose_owner(unknown)) + (unknown >> SLOT_SHIFT);
  return SWAP_IF(transition, &unknown, target) ? target : unknown;
}

/* Where a transition for `move` leads, if that repeats no segment: to its state with one more move. */
static u64 primrose_extend(const struct context *context, u64 transition, u32 move, int held) {
  if (!(transition & UNKNOWN))
    return transition;
  struct state *from = primrose_owner(transition), *to = 0;
  /* Where the function ends, nothing reads the state. */
  if (primrose_last_after(context, move) && !(to = primrose_new_state(context, from, move, held)))
    return primrose_link(transition, primrose_give_up(context));
  primrose_note((struct fact){.context = *context, .from = from, .to = to, .move = move});
  return primrose_link(transition, to ? (u64)primrose_transitions(to) : 0);
}

/* The same, from the `state` that ends with `previous`. */
static u64 primrose_follow(const struct context *context, u64 state, u32 previous, u32 move, int held) {
  return primrose_extend(context, LOAD((u64 *)state + primrose_last_after(context, previous) - move), move, held);
}

static u64 primrose_start(struct unit *unit, u32 offset, u32 move) {
  const struct context context = primrose_context(unit, offset);
  struct state *root = LOAD(&context.automaton->root);
  if (!root) {
    struct state *fresh = primrose_new_state(&context, 0, NO_MOVE, 0);
    if (fresh) {
      fresh->stored = primrose_root_of(context.automaton);
      if (SWAP_IF(&context.automaton->root, &root, fresh))
        root = fresh;
    }
  }
  const u64 state =
      root ? primrose_follow(&context, (u64)primrose_transitions(root), NO_MOVE, move, 1) : primrose_give_up(&context);
  if (move == 0)
    STORE(&context.automaton->entered, state);
  return state;
}

/* The state made of the last `length` moves of `from`, and then `move`. */
static u64 primrose_suffix(const struct context *context, const struct state *from, u32 length, u32 move) {
  const u64 lost = (u64)AT(context->unit, context->unit->lost);
  u64 state = (u64)primrose_transitions(context->automaton->root);
  u32 previous = NO_MOVE;
  /* Parents give the moves backwards. They are turned round in batches, since the stack may be a small one. */
  enum { BATCH = 64 };
  while (length > 0) {
    u32 moves[BATCH];
    const u32 count = length < BATCH ? length : BATCH;
    const struct state *back = from;
    for (u32 index = length; index-- > 0; back = back->parent)
      if (index < count)
        moves[index] = back->move;
    for (u32 index = 0; index < count; previous = moves[index++])
      if ((state = primrose_follow(context, state, previous, moves[index], 0)) == lost)
        return lost;
    length -= count;
  }
  return primrose_follow(context, state, previous, move, 1);
}

static u64 primrose_advance(struct unit *unit, u64 unknown) {
  struct state *from = primrose_owner(unknown);
  const struct context context = primrose_context(unit, from->automaton);
  const u32 move = primrose_last_after(&context, from->move) - (unknown >> SLOT_SHIFT);
  const u32 entry = primrose_entry(&context, move);
  /* A segment can only be repeated since the last move that is on no cycle. */
  u32 length = 0, later = entry;
  for (const struct state *back = from; back->parent && later & RECURS; back = back->parent, length++) {
    later = primrose_entry(&context, back->move);
    if (later / 4 == entry / 4) {
      primrose_note((struct fact){.context = context, .from = from, .move = move});
      return primrose_link(unknown, primrose_suffix(&context, from, length, move));
    }
  }
  return primrose_extend(&context, unknown, move, 1);
}
