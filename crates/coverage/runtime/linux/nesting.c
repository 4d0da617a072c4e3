/* Counts the pending calls of a hidden tail call for ordinary code, as `src/embed/tuned/nesting.rs` explains. A slot has
   only the part of the stack pointer that is within its region, so that a token fits 32 bits. */

enum {
  DEEP = 64, COUNT = 2 * DEEP - 1, COUNT_BITS = 7, GRAIN_BITS = 5, WEIGHT_BITS = 11, REGION_BITS = 18, SLOT_BITS = 12,
  HELD_BITS = 32 - SLOT_BITS,
};

static volatile u32 primrose_pending[1 << SLOT_BITS];

/* Gives a token: the slot's number, and below that what it held. Unless that is deep, it counts the call. */
HIDDEN uptr ENTER(uptr key) {
  const uptr stack = (uptr)__builtin_frame_address(0);
  const u32 slot = primrose_mix(primrose_mix(0, key), stack >> REGION_BITS) % (1 << SLOT_BITS);
  const u32 here = stack % (1 << REGION_BITS) >> GRAIN_BITS, found = primrose_pending[slot];
  const u32 held = found >> COUNT_BITS >= here ? found : 0, below = held ? (held >> COUNT_BITS) - here : 0;
  if (!(held & DEEP)) {
    const u32 count = (held & COUNT) + (below > 0) + (below >> (WEIGHT_BITS - GRAIN_BITS));
    primrose_pending[slot] = here << COUNT_BITS | (count < DEEP ? count ?: 1 : DEEP);
  }
  return slot << HELD_BITS | held;
}

HIDDEN void LEAVE(uptr token) { primrose_pending[(u32)token >> HELD_BITS] = token % (1 << HELD_BITS); }
