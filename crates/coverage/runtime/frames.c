/* Where a suspended coroutine keeps its state. Its frame has no room, and must keep its size, so the states are in a
   digital tree by the frame's address. A node stays for good, and serves each later frame at that address. */

/* A request is odd, like an unknown transition. It has its top bit set, the number of its automaton below that, and
   then the frame's address. `src/embed/mod.rs` says the same. */
enum { RESUMES = 2, AUTOMATON_SHIFT = 48, NO_AUTOMATON = 0x7fff };

struct frame {
  u64 address, state;
  struct frame *children[2];
};

static struct frame *primrose_frames[256];

/* Gives the word that has the frame's state. With no room for one, a resumption finds a state that records nothing. */
static u64 primrose_frame_state(struct unit *unit, u64 request) {
  const u64 address = request % ((u64)1 << AUTOMATON_SHIFT) / 4;
  u64 hash = primrose_mix(0, address);
  struct frame **link = &primrose_frames[hash % 256], *fresh = 0;
  for (hash /= 256;;) {
    struct frame *found = LOAD(link);
    if (!found) {
      if (request & RESUMES || (!fresh && !(fresh = primrose_allocate(sizeof *fresh, 0))))
        break;
      fresh->address = address;
      found = SWAP_IF(link, &found, fresh) ? fresh : found;
    }
    if (found->address == address)
      return (u64)&found->state;
    link = &found->children[hash % 2];
    hash /= 2;
  }
  static u64 unread;
  const u64 number = request >> AUTOMATON_SHIFT & NO_AUTOMATON;
  struct automaton *automata = (struct automaton *)&unit->words[unit->word_count];
  const struct context context = {unit, automata + (number == NO_AUTOMATON ? 0 : number)};
  /* Each word of that state leads to the state itself. */
  return request & RESUMES ? primrose_give_up(&context) : (u64)&unread;
}
