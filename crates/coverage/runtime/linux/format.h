/* What the compiler puts in an object, and what the runtime puts in a file. `src/layout.rs` says the same. */

/* A run file of the first version has its own nodes. One of the second has them in a pool. The next two are the
   same, with the name of a test. */
enum { WITH_OWN_NODES = 1, WITH_POOL = 2, NAMED = 2, NAME_ALIGNMENT = 64, FOLDER_SIZE = 1024 };

/* The linker lays all the units of a program or library end to end. After each come its words, then its
   automata. A word has a bit set for each fact that this process has not yet recorded. */
struct unit {
  u64 id[2];
  u32 size, word_count, automaton_count;
  /* These are offsets from the unit. */
  i32 record, tables, lost;
  u32 record_size, lost_size;
  /* The size of an entry of the tables: 2 where that is enough, or 4. */
  u32 entry_size;
  /* No runs can give its automata more nodes than this. It is all ones if it is not known. */
  u32 most_nodes;
  /* Whether it has a coroutine, of which any number may be suspended. */
  u32 has_frames, spare;
  u64 words[];
};

/* It has 24 bytes whatever the size of a pointer, as has what stands for it in a run file. */
struct automaton {
  /* The state after the function's entry. */
  _Alignas(8) uptr entered;
  _Alignas(8) struct state *root;
  /* Where its table begins among the unit's, and its own offset in the unit. */
  _Alignas(8) u32 table;
  u32 offset;
};

/* A run file is this header, a copy of the units' layout, the test's name, and then the nodes. A pool is a run file
   with no units. */
struct run_header {
  u64 magic;
  u32 version, units_size;
  u64 module;
  u32 capacity, used;
  /* The `module` of its pool, and the number of nodes that the pool had before this file. */
  u64 pool;
  u32 earlier, name_size, spare[4];
};

/* What stands in an automaton's place in a run file. A word there has a bit set for each recorded fact. */
struct run_automaton {
  u32 children, capped;
};

/* A node of the trie of windows. Nodes are numbered from 1. */
struct run_node {
  u32 children, sibling, step;
};

/* "PRIMRUN" and a newline. */
#define RUN_MAGIC 0x0a4e55524d495250
/* Where a unit file says when it was written. */
enum { UNIT_TIME_OFFSET = 16 };

extern HIDDEN char __start_primrose_units_3[], __stop_primrose_units_3[], primrose_default_folder[];

#define UNITS ((struct unit *)__start_primrose_units_3)
#define UNITS_SIZE ((uptr)(__stop_primrose_units_3 - __start_primrose_units_3))
#define FOR_EACH_UNIT(unit) \
  for (struct unit *unit = UNITS; (char *)unit < __stop_primrose_units_3; unit = AT(unit, unit->size))

/* One function's automaton, and where it is. */
struct context {
  struct unit *unit;
  struct automaton *automaton;
};

/* Each entry of a table is followed by the index of its move's steps. Those come last, each doubled, plus 1 if another
   follows. */
static u32 primrose_table(const struct context *context, u32 index) {
  const void *tables = AT(context->unit, context->unit->tables);
  index += context->automaton->table;
  return context->unit->entry_size == 2 ? ((const u16 *)tables)[index] : ((const u32 *)tables)[index];
}

static u32 primrose_entry(const struct context *context, u32 move) { return primrose_table(context, 2 * (move + 1)); }
