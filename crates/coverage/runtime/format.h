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

struct automaton {
  /* The state after the function's entry. */
  u64 entered;
  struct state *root;
  /* Where its table begins among the unit's. */
  u32 table, spare;
};

/* A table has two entries for the root and for each move, and then the moves' steps. The first entry is four times
   the last move that can follow (0 for none), plus these: the move is the first from its segment; it lies on a cycle.
   The second is the index of its steps, each of which is doubled, plus 1 if another follows. */
enum { FIRST_MOVE = 1, RECURS = 2 };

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

#define HIDDEN __attribute__((visibility("hidden")))
extern HIDDEN char __start_primrose_units_3[], __stop_primrose_units_3[], primrose_default_folder[];

#define UNITS ((struct unit *)__start_primrose_units_3)
#define UNITS_SIZE ((u64)(__stop_primrose_units_3 - __start_primrose_units_3))
#define FOR_EACH_UNIT(unit) \
  for (struct unit *unit = UNITS; (char *)unit < __stop_primrose_units_3; unit = AT(unit, unit->size))
#define AT(base, offset) ((void *)((char *)(base) + (offset)))
