/* Where a suspended coroutine keeps its state. Its frame has no room, and must keep its size, so the states are in a
   digital tree by the frame's address. A node stays for good, and serves each later frame at that address. */

struct frame {
  uptr address, state;
  struct frame *children[2];
};

#ifdef MEMORY
#define FRAME_ROOTS 1
#define FRAME_HASH(address) (address)
#else
#define FRAME_ROOTS 256
#define FRAME_HASH(address) primrose_mix(0, address)
#endif

static struct frame *primrose_frames[FRAME_ROOTS];

/* Gives the word that has the frame's state. With no room for one, a resumption finds a state that records nothing. */
static uptr primrose_frame_state(const struct context *context, uptr address, int resumes) {
  uptr hash = FRAME_HASH(address);
  struct frame **link = &primrose_frames[hash % FRAME_ROOTS], *fresh = 0;
  for (hash /= FRAME_ROOTS;;) {
    struct frame *found = LOAD(link);
    if (!found) {
      if (resumes || (!fresh && !(fresh = primrose_allocate(sizeof *fresh, 0))))
        break;
      fresh->address = address;
      found = SWAP_IF(link, &found, fresh) ? fresh : found;
    }
    if (found->address == address)
      return (uptr)&found->state;
    link = &found->children[hash % 2];
    hash /= 2;
  }
  static uptr primrose_unread;
  return resumes ? primrose_lost_frame(context) : (uptr)&primrose_unread;
}
