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

static struct run_node *primrose_node(u32 number) {
  return (struct run_node *)AT(primrose_run.header, primrose_nodes_offset()) + number - 1;
}

static u64 primrose_writable_page;

static int primrose_claim(u32 *word) {
  const u64 page = (u64)word / SMALLEST_PAGE;
  if (LOAD(&primrose_writable_page) != page && !primrose_is_writable(word))
    return 0;
  STORE(&primrose_writable_page, page);
  return 1;
}

/* Gives 0 when the file or the disk is full. */
static u32 primrose_new_node(void) {
  u32 *used = &primrose_run.header->used;
  for (u32 count = LOAD(used); count < primrose_run.capacity;) {
    struct run_node *node = primrose_node(count + 1);
    if (!primrose_claim(&node->children) || !primrose_claim(&node->step)) {
      primrose_complain(-ENOSPC);
      break;
    }
    if (SWAP_IF(used, &count, count + 1))
      return count + 1;
  }
  return 0;
}

/* Finds or adds the child for `step` of the node at offset `parent`. Gives the child's offset, or 0. */
static u32 primrose_store_step(u32 parent, u32 step) {
  u32 *children = AT(primrose_run.header, parent);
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
    return (char *)primrose_node(number) - (char *)primrose_run.header;
  }
}
