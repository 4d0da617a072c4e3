/* States for ordinary code, which goes on by `state = state[slot]` and calls the runtime with the transition's address
   if that gives zero. So memory that is new, or has just been cleared, sends it nowhere. */

struct state {
#ifndef MEMORY
  /* Its node in the run file, as a parent, or 0. */
  uptr stored;
#endif
  struct state *parent;
  /* Twice the move, plus 3. No transition is odd, so a search backwards from one stops here. */
  uptr tag;
};

static uptr primrose_tag(u32 move) { return 2 * (move + 1) + 1; }

static u32 primrose_move(const struct state *state) { return state->tag / 2 - 1; }

static uptr *primrose_transitions(const struct state *state) { return (uptr *)(state + 1); }

static uptr primrose_read(uptr *transition) { return LOAD(transition) ?: (uptr)transition | UNKNOWN; }

static struct state *primrose_owner(uptr unknown) {
  const volatile uptr *word = (uptr *)(unknown - UNKNOWN);
  while (!(word[-1] & 1))
    word--;
  return (struct state *)word - 1;
}

static u32 primrose_slot(uptr unknown) {
  return (uptr *)(unknown - UNKNOWN) - primrose_transitions(primrose_owner(unknown));
}

static struct state *primrose_make_state(const struct context *context, struct state *parent, u32 move, u32 width,
                                         int held) {
  (void)context, (void)held;
  struct state *state = primrose_allocate(sizeof *state + width * sizeof(uptr), 1);
  if (state) {
    state->parent = parent;
    state->tag = primrose_tag(move);
  }
  return state;
}

static uptr primrose_link(uptr unknown, uptr target) {
  uptr seen = 0;
  return SWAP_IF((uptr *)(unknown - UNKNOWN), &seen, target) ? target : seen;
}
