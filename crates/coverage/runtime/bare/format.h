/* With no operating system the states are the data, and all of them are in `.bss`. `src/dump` says the same. */

/* In flash. Zeros follow it, as many as the unit's widest branch has transitions. */
struct unit {
  u32 key, entry_size;
};

/* In flash. Its table follows it. */
struct function {
  /* These are offsets from here. */
  i32 record, unit;
  u32 key;
};

/* A function's own RAM. Its root state follows it, and then a stamp. The root's last transition is the state after the
   entry, which sites use only if it and the stamp add up to the address of the `struct function`. */
struct record {
  struct record *next;
  /* With these the function is found among all builds. */
  uptr key, unit_key;
  /* In words, with its root. */
  uptr size;
  uptr capped;
};

enum { MAGIC = 0x5e50c07e, VERSION = 1 };

struct header {
  uptr magic, version;
  /* The words that there is room for, and those in use. */
  uptr size, used;
  /* No fewer than there are records. */
  uptr count;
  /* Its own address, inverted and as it is. So a copy of RAM tells where it is from. */
  uptr inverse, address;
  struct record *records;
};

static struct {
  struct header header;
  uptr words[(MEMORY - sizeof(struct header)) / sizeof(uptr)];
} primrose_memory;

enum { WORDS = sizeof primrose_memory.words / sizeof(uptr) };

struct context {
  const struct function *function;
  const struct unit *unit;
  struct record *record;
};

static struct context primrose_context(const struct function *function) {
  return (struct context){function, AT(function, function->unit), AT(function, function->record)};
}

static u32 primrose_entry(const struct context *context, u32 move) {
  const void *table = context->function + 1;
  return context->unit->entry_size == 2 ? ((const u16 *)table)[move + 1] : ((const u32 *)table)[move + 1];
}
