/* What a site calls when it cannot go on by itself. */

static uptr primrose_start(const struct context *context, u32 move) {
  struct state *root = primrose_root(context);
  if (!root) {
    struct state *fresh = primrose_new_state(context, 0, NO_MOVE, 0);
    if (fresh) {
      fresh->stored = primrose_root_of(context->automaton);
      if (SWAP_IF(&context->automaton->root, &root, fresh))
        root = fresh;
    }
  }
  const uptr state = root ? primrose_follow(context, (uptr)primrose_transitions(root), NO_MOVE, move, 1)
                          : primrose_give_up(context, move);
  if (move == 0)
    STORE(&context->automaton->entered, state);
  return state;
}

#if TUNED
enum {
  /* The low bits of an event. The rest is the number of a word, or of a bit. */
  EVENT_MOVE = 0, EVENT_RECORD = 1, EVENT_MARK = 2,
  /* A request for a frame's state is odd, like an unknown transition. It has its top bit set, the number of its
     automaton below that, and then the frame's address. `src/embed/tuned/mod.rs` says the same. */
  RESUMES = 2, AUTOMATON_SHIFT = 48, NO_AUTOMATON = 0x7fff,
};

static u64 primrose_resolve(struct unit *unit, u64 value) {
  if (value >> 63) {
    const u64 number = value >> AUTOMATON_SHIFT & NO_AUTOMATON;
    struct automaton *automata = (struct automaton *)&unit->words[unit->word_count];
    const struct context context = {unit, automata + (number == NO_AUTOMATON ? 0 : number)};
    return primrose_frame_state(&context, value % ((u64)1 << AUTOMATON_SHIFT) / 4, value & RESUMES);
  }
  const int is_start = (value & UNKNOWN_START) == UNKNOWN_START;
  const struct context context = {unit, AT(unit, is_start ? (u32)value - UNKNOWN_START : primrose_owner(value)->automaton)};
  return is_start ? primrose_start(&context, value >> 32) : primrose_advance(&context, value);
}

/* The entry point, which `src/embed/tuned` wraps so that it keeps every register. */
__attribute__((used)) static u64 primrose_event(struct unit *unit, u64 value, u64 event) {
  if (event % 4 == EVENT_MOVE)
    return primrose_resolve(unit, value);
  const u64 number = event / 4;
  u64 *word = &unit->words[event % 4 == EVENT_MARK ? number / 64 : number];
  const u64 bits = LOAD(word) & (event % 4 == EVENT_MARK ? (u64)1 << number % 64 : value);
  primrose_note((struct fact){.word = word, .bits = bits});
  __atomic_fetch_and(word, ~bits, __ATOMIC_RELEASE);
  return value;
}
#else
HIDDEN uptr ENTRY(uptr value, struct automaton *automaton) {
  const struct context context = {AT(automaton, -(i32)automaton->offset), automaton};
  if (value % 4 >= OF_RESUMPTION)
    return primrose_frame_state(&context, value / 4, value % 4 == OF_RESUMPTION);
  if (value % 4 == OF_START || value == (uptr)&automaton->entered)
    return primrose_start(&context, value % 4 == OF_START ? value / 4 : 0);
  return primrose_advance(&context, value | UNKNOWN);
}
#endif
