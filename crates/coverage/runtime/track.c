/* What covered code calls when it makes a move, which is one step or a few, for the first time from its state.

   A state is a window: the longest run of recent moves that ends at no segment twice. States form a trie. Covered code
   holds one by the address of its transitions, and stores nothing. Threads and interrupts come here at the same time,
   so a state is filled in, and then linked in one swap. */

/* The move in slot 0 of the states that end with `move`. */
static u32 primrose_last_after(const struct context *context, u32 move) { return primrose_entry(context, move) / 4; }

/* `held` says that covered code is about to be in the state. */
static struct state *primrose_new_state(const struct context *context, struct state *parent, u32 move, int held) {
  const u32 last = primrose_last_after(context, move);
  u32 width = parent ? 1 : last + 1;
  while (parent && !(primrose_entry(context, last + 1 - width) & FIRST_MOVE))
    width++;
  return primrose_make_state(context, parent, move, width, held);
}

/* Where a transition for `move` leads, if that repeats no segment: to its state with one more move. */
static uptr primrose_extend(const struct context *context, uptr transition, u32 move, int held) {
  if (!(transition & UNKNOWN))
    return transition;
  struct state *from = primrose_owner(transition), *to = 0;
  if (primrose_last_after(context, move) && !(to = primrose_new_state(context, from, move, held)))
    return primrose_link(transition, primrose_give_up(context, move));
  primrose_note_move(context, from, to, move);
  /* Where the function ends, nothing reads the state. */
  return primrose_link(transition, (uptr)primrose_transitions(to ? to : primrose_root(context)));
}

/* The same, from the `state` that ends with `previous`. */
static uptr primrose_follow(const struct context *context, uptr state, u32 previous, u32 move, int held) {
  uptr *transition = (uptr *)state + primrose_last_after(context, previous) - move;
  return primrose_extend(context, primrose_read(transition), move, held);
}

/* The state made of the last `length` moves of `from`, and then `move`. */
static uptr primrose_suffix(const struct context *context, const struct state *from, u32 length, u32 move) {
  uptr state = (uptr)primrose_transitions(primrose_root(context));
  u32 previous = NO_MOVE;
  /* Parents give the moves backwards. They are turned round in batches, since the stack may be a small one. */
#ifdef MEMORY
  enum { BATCH = 4 };
#else
  enum { BATCH = 64 };
#endif
  while (length > 0) {
    u32 moves[BATCH];
    const u32 count = length < BATCH ? length : BATCH;
    const struct state *back = from;
    for (u32 index = length; index-- > 0; back = back->parent)
      if (index < count)
        moves[index] = primrose_move(back);
    for (u32 index = 0; index < count; previous = moves[index++])
      if ((state = primrose_follow(context, state, previous, moves[index], 0)) == primrose_lost(context))
        return state;
    length -= count;
  }
  return primrose_follow(context, state, previous, move, 1);
}

static uptr primrose_advance(const struct context *context, uptr unknown) {
  struct state *from = primrose_owner(unknown);
  const u32 move = primrose_last_after(context, primrose_move(from)) - primrose_slot(unknown);
  const u32 entry = primrose_entry(context, move);
  /* A segment can only be repeated since the last move that is on no cycle. */
  u32 length = 0, later = entry;
  for (const struct state *back = from; back->parent && later & RECURS; back = back->parent, length++) {
    later = primrose_entry(context, primrose_move(back));
    if (later / 4 == entry / 4) {
      primrose_note_move(context, from, 0, move);
      return primrose_link(unknown, primrose_suffix(context, from, length, move));
    }
  }
  return primrose_extend(context, unknown, move, 1);
}
