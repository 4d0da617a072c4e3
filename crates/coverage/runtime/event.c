/* What a site calls when it cannot go on by itself. */

/* The entry point, which `src/embed` wraps so that it keeps every register. */
__attribute__((used)) static u64 primrose_event(struct unit *unit, u64 value, u64 event) {
  const u64 number = event / 4;
  if (event % 4 == EVENT_MOVE && value >> 63)
    return primrose_frame_state(unit, value);
  if (event % 4 == EVENT_MOVE && (value & UNKNOWN_START) == UNKNOWN_START)
    return primrose_start(unit, (u32)value - UNKNOWN_START, value >> 32);
  if (event % 4 == EVENT_MOVE)
    return primrose_advance(unit, value);
  u64 *word = &unit->words[event % 4 == EVENT_MARK ? number / 64 : number];
  const u64 bits = LOAD(word) & (event % 4 == EVENT_MARK ? (u64)1 << number % 64 : value);
  primrose_note((struct fact){.word = word, .bits = bits});
  __atomic_fetch_and(word, ~bits, __ATOMIC_RELEASE);
  return value;
}
