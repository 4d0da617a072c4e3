/* What a site calls when it cannot go on by itself. No constructor runs, so a function enrols when it is first entered.

   Start-up code may be covered too. It runs on RAM that holds anything, and then clears `.bss` under its own feet. So
   nothing here is trusted until it has been checked, and a call that finds it wrong records nothing more. The memory is
   linked before every record, and each is valid by its last word, so nothing is written behind a loop that is clearing it. */

static int primrose_is_ready(void) {
  struct header *header = &primrose_memory.header;
  return LOAD(&header->magic) == MAGIC && LOAD(&header->address) == (uptr)header;
}

/* Interrupts may do the same meanwhile, so it stores only constants. */
static int primrose_make_ready(void) {
  struct header *header = &primrose_memory.header;
  if (!LOAD(&header->records)) {
    header->version = VERSION;
    header->size = WORDS;
    header->inverse = ~(uptr)header;
    header->address = (uptr)header;
    STORE(&header->magic, MAGIC);
  }
  return primrose_is_ready();
}

static int primrose_enrol(const struct context *context, uptr *stamp) {
  struct record *record = context->record;
  uptr *transitions = primrose_transitions(primrose_root(context)), stray = 0, key = 0;
  for (uptr *transition = transitions; transition < stamp; transition++)
    stray |= LOAD(transition);
  if (!primrose_make_ready())
    return 0;
  /* An interrupt that enters the function now goes on as soon as it sees the key, and needs the root. */
  primrose_root(context)->parent = 0;
  primrose_root(context)->tag = primrose_tag(NO_MOVE);
  if (stray || !SWAP_IF(&record->key, &key, context->function->key))
    return LOAD(&record->key) == context->function->key;
  record->unit_key = context->unit->key;
  record->size = stamp - (uptr *)record;
  primrose_add(&primrose_memory.header.count, 1, -1);
  for (struct record *first = LOAD(&primrose_memory.header.records);;) {
    record->next = first;
    if (SWAP_IF(&primrose_memory.header.records, &first, record))
      return 1;
  }
}

/* Whether a transition is one of a state of this function. */
static int primrose_owns(const struct context *context, uptr *transition, uptr *stamp) {
  struct state *root = primrose_root(context);
  if (transition >= primrose_transitions(root) && transition < stamp)
    return 1;
  uptr *words = primrose_memory.words;
  if ((uptr)transition - (uptr)words >= sizeof primrose_memory.words)
    return 0;
  while (transition > words && !(LOAD(transition) & 1))
    transition--;
  struct state *state = transition > words ? (struct state *)(transition + 1) - 1 : 0;
  while (state && state != root)
    state = state->parent;
  return state != 0;
}

/* The callers of the code that cleared the memory still hold states just below this transition. New ones must not be put
   there until those have noticed, so allocation starts above it, unless it is a long way up. */
static void primrose_avoid(uptr transition) {
  enum { MARGIN = 16 };
  const uptr index = (transition - (uptr)primrose_memory.words) / sizeof(uptr);
  if (index < WORDS / 8 && !LOAD(&primrose_memory.header.used))
    primrose_memory.header.used = index + MARGIN < WORDS ? index + MARGIN : WORDS;
}

HIDDEN uptr ENTRY(uptr value, const struct function *function) {
  const struct context context = primrose_context(function);
  uptr *transitions = primrose_transitions(primrose_root(&context));
  uptr *stamp = transitions + primrose_last_after(&context, NO_MOVE) + 1;
  if (value == (uptr)(stamp - 1)) {
    if (!primrose_enrol(&context, stamp))
      return primrose_lost(&context);
    value = primrose_follow(&context, (uptr)transitions, NO_MOVE, 0, 1);
    STORE(stamp, (uptr)function - value);
    return value;
  }
  if (value % 4 >= OF_RESUMPTION)
    return primrose_frame_state(&context, value / 4, value % 4 == OF_RESUMPTION);
  if (!primrose_is_ready()) {
    primrose_avoid(value);
  } else if (LOAD(&context.record->key) == function->key) {
    if (value % 4 == OF_START)
      return primrose_follow(&context, (uptr)transitions, NO_MOVE, value / 4, 1);
    if (primrose_owns(&context, (uptr *)value, stamp))
      return primrose_advance(&context, value | UNKNOWN);
  }
  return primrose_lost(&context);
}
