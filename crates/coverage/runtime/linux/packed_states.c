/* States for tuned sites, which go on by `state = state[slot]` and call the runtime if that gives an odd number. Each
   load waits for the one before, so transitions are packed apart from all that only the runtime reads. */

enum {
  /* The low bits of an unknown start. The rest is the automaton's offset in its unit, and the move in the upper half.
     Any other unknown transition has its state's place in memory, and its slot in the upper half but one bit. */
  UNKNOWN_START = 3, SLOT_SHIFT = 33,
  /* The most transitions of a state that is packed. A wider one would put the others far apart. */
  NARROW = 8,
};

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

static u32 primrose_move(const struct state *state) { return state->move; }

static uptr *primrose_transitions(const struct state *state) { return primrose_memory.base + state->transitions; }

static uptr primrose_read(uptr *transition) { return LOAD(transition); }

static struct state *primrose_owner(uptr unknown) {
  return (struct state *)(primrose_memory.base + unknown % ((uptr)1 << SLOT_SHIFT) / 4);
}

static u32 primrose_slot(uptr unknown) { return unknown >> SLOT_SHIFT; }

static struct state *primrose_make_state(const struct context *context, struct state *parent, u32 move, u32 width,
                                         int held) {
  uptr *transitions = primrose_allocate(width * sizeof *transitions, held && width <= NARROW);
  struct state *state = transitions ? primrose_allocate(sizeof *state, 0) : 0;
  if (state) {
    *state = (struct state){parent, move, 0, context->automaton->offset, transitions - primrose_memory.base};
    for (uptr slot = 0; slot < width; slot++)
      transitions[slot] = slot << SLOT_SHIFT | ((uptr *)state - primrose_memory.base) << 2 | UNKNOWN;
  }
  return state;
}

static uptr primrose_link(uptr unknown, uptr target) {
  uptr *transition = primrose_transitions(primrose_owner(unknown)) + primrose_slot(unknown);
  return SWAP_IF(transition, &unknown, target) ? target : unknown;
}
