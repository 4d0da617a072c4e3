/* Storing facts in the run file. Threads, signal handlers and other processes do so at the same time, and any
   of them may be killed at any instruction, so there is no lock: a node is filled in, then linked in one swap. */

/* The offset in the file of what stands for `own`, which is part of a unit. */
static u32 primrose_offset_of(const void *own) {
  return sizeof(struct run_header) + ((const char *)own - (const char *)UNITS);
}

static void primrose_store_bits(const u64 *word, u64 bits) {
  u64 *stored = AT(primrose_run.header, primrose_offset_of(word));
  /* Most facts are known from an earlier run, and a page that is only read is never written back. */
  if (bits & ~LOAD(stored))
    __atomic_fetch_or(stored, bits, __ATOMIC_RELEASE);
}

static void primrose_store_capped(const struct automaton *automaton) {
  struct run_automaton *stored = AT(primrose_run.header, primrose_offset_of(automaton));
  STORE(&stored->capped, 1);
}

static struct run_node *primrose_node(u32 number) { return primrose_run.nodes + number - 1; }

/* Gives 0 when there is no more room. */
static u32 primrose_new_node(void) {
  u32 *used = &primrose_run.pool->used;
  for (u32 count = LOAD(used); count < primrose_run.capacity;)
    if (SWAP_IF(used, &count, count + 1))
      return count + 1;
  return 0;
}

/* A parent is twice the number of a node; or it is this, for the root of an automaton. */
static u32 primrose_root_of(const struct automaton *automaton) { return primrose_offset_of(automaton) + 1; }

/* Finds or adds the child of `parent` for `step`. Gives it as a parent, or gives 0. */
static u32 primrose_store_step(u32 parent, u32 step) {
  u32 *children = parent % 2 ? AT(primrose_run.header, parent - 1) : &primrose_node(parent / 2)->children;
  u32 fresh = 0;
  for (u32 first = LOAD(children);;) {
    u32 number = first;
    for (u32 seen = 0; number; number = primrose_node(number)->sibling) {
      /* A damaged file must not crash the program, nor hang it. */
      if (number > primrose_run.capacity || ++seen > primrose_run.capacity)
        return 0;
      if (primrose_node(number)->step == step)
        break;
    }
    if (!number) {
      if (!fresh && !(fresh = primrose_new_node()))
        return 0;
      primrose_node(fresh)->step = step;
      primrose_node(fresh)->sibling = first;
      if (!SWAP_IF(children, &first, fresh))
        continue;
      number = fresh;
    }
    return 2 * number;
  }
}
