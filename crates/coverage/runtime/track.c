/* What covered code calls when it does something for the first time in this process.

   An automaton's state is the longest run of recent steps that comes to no watched piece twice. States form a
   trie in private memory. Covered code moves by `state = state->next[k]`, stores nothing, and comes here only
   if that gives an odd number: a transition that nobody has taken. */

enum {
  DEFAULT_MEMORY = 256 << 20,
  /* The run file has room for one node for each this many bytes of memory. */
  MEMORY_PER_NODE = 64,
  /* The low bits of a transition that is not yet known. The rest is its own address; or, for a start, the
     automaton's offset in its unit, with the step in the upper half. */
  UNKNOWN = 1, UNKNOWN_START = 3,
  /* Ends the search from a transition back to its state. */
  BOUNDARY = 2,
  /* The low bits of an event. The rest is the number of a word, or of a bit. */
  EVENT_STEP = 0, EVENT_RECORD = 1, EVENT_MARK = 2,
};

struct state {
  struct state *parent;
  u32 step;
  /* The offset of its node in the run file, or 0. */
  u32 stored;
  u32 boundary;
  /* The step that `next[0]` takes. */
  u32 first;
  u64 next[];
};

/* Some bits of a word; or a step from a state; or, with neither, that an automaton hit the cap. */
struct fact {
  struct fact *next;
  u64 *word, bits;
  struct automaton *automaton;
  struct state *from, *to;
  u32 step;
};

static struct {
  char *base;
  u64 size, used;
  int started;
  /* The facts from before the constructor, from an ifunc resolver for instance. The latest is first. */
  struct fact *early;
} primrose_memory;

static void *primrose_allocate(u64 bytes) {
  char *base = LOAD(&primrose_memory.base);
  if (!primrose_memory.size)
    primrose_memory.size = DEFAULT_MEMORY;
  while (!base) {
    const u64 size = LOAD(&primrose_memory.size);
    const long mapped = SYSCALL(mmap, 0, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (mapped < 0) {
      if (size <= SMALLEST_PAGE)
        return 0;
      u64 expected = size;
      SWAP_IF(&primrose_memory.size, &expected, size / 8);
      continue;
    }
    /* Clearing a huge page would double the time that a short program takes. */
    SYSCALL(madvise, mapped, size, MADV_NOHUGEPAGE);
    if (SWAP_IF(&primrose_memory.base, &base, (char *)mapped))
      base = (char *)mapped;
    else
      SYSCALL(munmap, mapped, size);
  }
  const u64 offset = __atomic_fetch_add(&primrose_memory.used, bytes, __ATOMIC_RELAXED);
  return offset + bytes <= LOAD(&primrose_memory.size) ? base + offset : 0;
}

static void primrose_store(const struct fact *fact) {
  if (fact->word)
    return primrose_store_bits(fact->word, fact->bits);
  const u32 parent = fact->from ? fact->from->stored : 0;
  const u32 stored = parent ? primrose_store_step(parent, fact->step) : 0;
  if (!stored)
    primrose_store_capped(fact->automaton);
  else if (fact->to)
    fact->to->stored = stored;
}

static void primrose_note(struct fact fact) {
  if (LOAD(&primrose_run.header))
    return primrose_store(&fact);
  struct fact *kept = primrose_memory.started ? 0 : primrose_allocate(sizeof fact);
  if (kept) {
    *kept = fact;
    kept->next = __atomic_exchange_n(&primrose_memory.early, kept, __ATOMIC_ACQ_REL);
  }
}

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

static u32 primrose_first_after(const struct context *context, u32 step) {
  return primrose_table(context, 1 + step) / 2;
}

/* Out of memory: marks the function, and gives transitions that all lead back to themselves. */
static u64 primrose_give_up(const struct context *context) {
  primrose_note((struct fact){.automaton = context->automaton});
  u64 *lost = AT(context->unit, context->unit->lost);
  if (!LOAD(&lost[0]))
    for (u32 index = context->unit->lost_size; index-- > 0;)
      STORE(&lost[index], (u64)lost);
  return (u64)lost;
}

static struct state *primrose_new_state(struct state *parent, u32 step, u32 first, u32 count) {
  struct state *state = primrose_allocate(sizeof *state + count * sizeof *state->next);
  if (state) {
    state->parent = parent;
    state->step = step;
    state->boundary = BOUNDARY;
    state->first = first;
    for (u32 index = 0; index < count; index++)
      state->next[index] = (u64)&state->next[index] + UNKNOWN;
  }
  return state;
}

/* Covered code holds a state by the address of its transitions. */
static struct state *primrose_state_at(u64 transitions) { return (struct state *)transitions - 1; }

/* Sets a transition unless somebody else has, and gives where it leads. */
static u64 primrose_link(u64 *transition, u64 target) {
  u64 known = (u64)transition + UNKNOWN;
  return SWAP_IF(transition, &known, target) ? target : known;
}

/* The state that is `from` with one more step. */
static u64 primrose_extend(const struct context *context, struct state *from, u32 step) {
  u64 *transition = &from->next[step - from->first];
  const u64 known = LOAD(transition);
  if (!(known & UNKNOWN))
    return known;
  const u32 first = primrose_first_after(context, step);
  u32 count = first != 0;
  while (count && !(primrose_table(context, first + count) & 1))
    count++;
  struct state *state = primrose_new_state(from, step, first, count);
  if (!state)
    return primrose_link(transition, primrose_give_up(context));
  primrose_note((struct fact){.automaton = context->automaton, .from = from, .to = state, .step = step});
  return primrose_link(transition, (u64)state->next);
}

static u64 primrose_start(struct unit *unit, u32 offset, u32 step) {
  const struct context context = primrose_context(unit, offset);
  struct state *root = LOAD(&context.automaton->root);
  if (!root) {
    /* A root has no step, so it keeps its automaton's offset there. */
    struct state *fresh = primrose_new_state(0, offset, 0, primrose_table(&context, 0));
    if (fresh) {
      fresh->stored = primrose_offset_of(context.automaton);
      if (SWAP_IF(&context.automaton->root, &root, fresh))
        root = fresh;
    }
  }
  const u64 state = root ? primrose_extend(&context, root, step) : primrose_give_up(&context);
  if (step == 0)
    STORE(&context.automaton->entered, state);
  return state;
}

/* The state made of the last `length` steps of `from`, and then `step`. */
static u64 primrose_suffix(const struct context *context, const struct state *from, u32 length, u32 step) {
  const u64 lost = (u64)AT(context->unit, context->unit->lost);
  u64 state = (u64)context->automaton->root->next;
  /* Parents give the steps backwards. They are turned round in batches, since the stack may be a small one. */
  enum { BATCH = 64 };
  while (length > 0) {
    u32 steps[BATCH];
    const u32 count = length < BATCH ? length : BATCH;
    const struct state *back = from;
    for (u32 index = length; index-- > 0; back = back->parent)
      if (index < count)
        steps[index] = back->step;
    for (u32 index = 0; index < count; index++)
      if ((state = primrose_extend(context, primrose_state_at(state), steps[index])) == lost)
        return lost;
    length -= count;
  }
  return primrose_extend(context, primrose_state_at(state), step);
}

static u64 primrose_advance(struct unit *unit, u64 *transition) {
  u64 *transitions = transition;
  while ((LOAD(&transitions[-1]) & 3) != BOUNDARY)
    transitions--;
  struct state *from = primrose_state_at((u64)transitions), *root = from;
  while (root->parent)
    root = root->parent;
  const struct context context = primrose_context(unit, root->step);
  const u32 step = from->first + (transition - transitions), first = primrose_first_after(&context, step);
  u32 length = 0;
  for (const struct state *back = from; back != root; back = back->parent, length++)
    if (back->first == first) {
      primrose_note((struct fact){.automaton = context.automaton, .from = from, .step = step});
      return primrose_link(transition, primrose_suffix(&context, from, length, step));
    }
  return primrose_extend(&context, from, step);
}

/* The entry point, which `src/embed` wraps so that it keeps every register. */
__attribute__((used)) static u64 primrose_event(struct unit *unit, u64 value, u64 event) {
  const u64 number = event / 4;
  if (event % 4 == EVENT_STEP && (value & UNKNOWN_START) == UNKNOWN_START)
    return primrose_start(unit, (u32)value - UNKNOWN_START, value >> 32);
  if (event % 4 == EVENT_STEP)
    return primrose_advance(unit, (u64 *)(value - UNKNOWN));
  u64 *word = &unit->words[event % 4 == EVENT_MARK ? number / 64 : number];
  const u64 bits = LOAD(word) & (event % 4 == EVENT_MARK ? (u64)1 << number % 64 : value);
  primrose_note((struct fact){.word = word, .bits = bits});
  __atomic_fetch_and(word, ~bits, __ATOMIC_RELEASE);
  return value;
}
