/* The run file: one for each program or library, test, user and machine, which all its processes map and share.
   A fact is in the page cache as soon as it is stored, so no way of dying loses it. No descriptor stays open.

   Nothing can ask for more disk after the constructor, so all the room for nodes is taken first. A program that can
   need only a little has it in its own file. The others share one pool, or a folder of tests would fill the disk.
   So do all named tests, of which one program may have thousands. */

enum {
  /* The most nodes in a program's own file. */
  FEW_NODES = 1 << 17,
  /* Threads that add the same node at once each take one. */
  RACING_THREADS = 8, SPARE_NODES = 1 << 12,
  /* A program goes on with its nodes until they fill a half of the room, and takes to a pool until an eighth. */
  GOING_ON = 2, TAKING_TO = 8,
};

static struct {
  struct run_header *header;
  /* The header that counts the nodes, and the first of those. */
  struct run_header *pool;
  struct run_node *nodes;
  /* The pool's is not trusted, since other processes can write it. */
  u32 capacity;
} primrose_run;

struct data_folder {
  long file;
  u32 user;
  u64 origin;
  /* The room for nodes that is wanted. */
  u32 capacity;
  /* The name of the test, which may be empty. */
  const char *test;
};

struct mapping {
  struct run_header *header;
  u64 size;
};

static u64 primrose_run_size(const struct run_header *header, u64 capacity) {
  const u64 name_room = (header->name_size + NAME_ALIGNMENT - 1) / NAME_ALIGNMENT * NAME_ALIGNMENT;
  return sizeof *header + header->units_size + name_room + capacity * sizeof(struct run_node);
}

static int primrose_has_pool(const struct run_header *header) {
  return header->version == WITH_POOL || header->version == WITH_POOL + NAMED;
}

/* Files are named by a hash of the test's name, which two tests may share. */
static int primrose_is_of_test(const struct run_header *header, const struct run_header *wanted, const char *test) {
  const char *stored = AT(header + 1, wanted->units_size);
  for (u32 index = 0; index < wanted->name_size; index++)
    if (stored[index] != test[index])
      return 0;
  return header->name_size == wanted->name_size;
}

static long primrose_map(long file, u64 size, struct mapping *mapping) {
  const long address = SYSCALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file);
  if (IS_ERROR(address))
    return address;
  SYSCALL(madvise, address, size, MADV_RANDOM);
  *mapping = (struct mapping){(void *)address, size};
  return 0;
}

static void primrose_unmap(struct mapping *mapping) {
  if (mapping->header)
    SYSCALL(munmap, mapping->header, mapping->size);
  mapping->header = 0;
}

/* The room for nodes that a new file can have. */
static u64 primrose_affordable(const struct data_folder *folder, u64 capacity) {
  return primrose_least(capacity, primrose_disk_share(folder->file) / sizeof(struct run_node));
}

/* This and the next give -EEXIST if the name is not to be had. The nodes get their disk when the file is joined, so
   that programs which all make it at once take that only once. */
static long primrose_create_run(const struct data_folder *folder, const char *name, const struct run_header *wanted) {
  struct draft draft;
  if (primrose_begin_draft(&draft, folder->file) < 0)
    return draft.file;
  primrose_write_in_place(draft.file);
  const u32 capacity = primrose_affordable(folder, wanted->capacity);
  struct mapping front = {0, 0};
  long error = SYSCALL(ftruncate, draft.file, primrose_run_size(wanted, capacity));
  error = error ? error : primrose_map(draft.file, primrose_run_size(wanted, 0), &front);
  error = error ? error : primrose_reserve(draft.file, (long)front.header, front.size);
  if (!error) {
    *front.header = *wanted;
    front.header->capacity = capacity;
    primrose_copy(AT(front.header + 1, wanted->units_size), folder->test, wanted->name_size);
  }
  if (!error && wanted->units_size) {
    FOR_EACH_UNIT(unit) {
      struct unit *copy = AT(front.header + 1, (char *)unit - (char *)UNITS);
      copy->id[0] = unit->id[0];
      copy->id[1] = unit->id[1];
      copy->size = unit->size;
    }
  }
  primrose_unmap(&front);
  return primrose_end_draft(&draft, name, error);
}

/* No more than one part in `share` of the file's room may be in use. */
static long primrose_join_run(const struct data_folder *folder, const char *name, const struct run_header *wanted,
                              u32 share, struct mapping *run) {
  const long file = SYSCALL(openat, folder->file, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (file < 0)
    return file == -ELOOP ? -EEXIST : file;
  struct statx status;
  const int is_ours = primrose_stat(file, "", &status) == 0 && (status.mode & S_IFMT) == S_IFREG &&
                      status.uid == folder->user && status.size >= primrose_run_size(wanted, 0) &&
                      status.size <= primrose_run_size(wanted, wanted->capacity);
  long error = is_ours ? primrose_map(file, status.size, run) : -EEXIST;
  if (!error && status.blocks * STATX_BLOCK < status.size)
    error = primrose_reserve(file, (long)run->header, status.size);
  SYSCALL(close, file);
  if (error)
    return error;
  const struct run_header *header = run->header;
  const u64 capacity = header->capacity;
  if (header->magic != RUN_MAGIC || header->version != wanted->version || header->module != wanted->module ||
      primrose_run_size(wanted, capacity) != status.size || header->used > capacity / share ||
      !primrose_is_of_test(header, wanted, folder->test))
    return -EEXIST;
  /* A file that was made small on a full disk is given up once the disk has room. */
  return capacity < wanted->capacity && primrose_affordable(folder, -1) > 2 * capacity + SPARE_NODES ? -EEXIST : 0;
}

/* What the pool with this number is called, and begins with. */
static struct run_header primrose_describe_pool(const struct data_folder *folder, u64 number, char *name) {
  primrose_put(primrose_put_number(name, number, 16, 16), ".run", -1);
  return (struct run_header){RUN_MAGIC, WITH_OWN_NODES, .module = number, .capacity = folder->capacity};
}

/* Tells this folder on this machine from any other, so that their files can be copied into one. */
static u64 primrose_origin(long folder, u32 user, u64 capacity) {
  struct statx status;
  char names[6][65];
  u64 hash = primrose_mix(user, capacity);
  if (primrose_stat(folder, "", &status) == 0)
    hash = primrose_mix(primrose_mix(primrose_mix(hash, status.device), status.inode), status.born[0] ^ status.born[1] << 32);
  if (SYSCALL(uname, names) == 0)
    for (const char *host = names[1]; *host; host++)
      hash = primrose_mix(hash, *host);
  return hash;
}

/* A run file, and its pool if it has one. */
struct found {
  struct mapping run, pool;
};

static void primrose_let_go(struct found *found) {
  primrose_unmap(&found->run);
  primrose_unmap(&found->pool);
}

static long primrose_join_both(const struct data_folder *folder, const char *name, const struct run_header *wanted,
                               u32 share, struct found *found) {
  long error = primrose_join_run(folder, name, wanted, share, &found->run);
  if (!error && primrose_has_pool(wanted)) {
    char pool_name[24];
    const struct run_header pool = primrose_describe_pool(folder, found->run.header->pool, pool_name);
    error = primrose_join_run(folder, pool_name, &pool, share, &found->pool);
    error = error == -ENOENT ? -EEXIST : error;
  }
  if (error)
    primrose_let_go(found);
  return error;
}

/* A run file with no units leads programs to a pool. No pool's name is ever used again, so that folders can be
   copied into one. */
static long primrose_create_pool(const struct data_folder *folder, const char *name, struct run_header wanted) {
  char pool_name[24];
  wanted.pool = primrose_mix(primrose_mix(folder->origin, SYSCALL(getpid)), primrose_nanoseconds());
  const struct run_header pool = primrose_describe_pool(folder, wanted.pool, pool_name);
  long error = primrose_create_run(folder, pool_name, &pool);
  if (!error && (error = primrose_create_run(folder, name, &wanted)))
    SYSCALL(unlinkat, folder->file, pool_name);
  return error;
}

static long primrose_find_run(const struct data_folder *, const struct run_header *, u32 share, struct found *);

static long primrose_create_own(const struct data_folder *folder, const char *name, struct run_header wanted) {
  FOR_EACH_UNIT(unit) {
    long error = primrose_register(folder->file, unit);
    if (error)
      return error;
  }
  if (primrose_has_pool(&wanted)) {
    struct found found = {{0, 0}, {0, 0}};
    long error = primrose_find_run(folder, &(struct run_header){RUN_MAGIC, WITH_POOL, .module = 0}, TAKING_TO, &found);
    if (error)
      return error;
    wanted.pool = found.pool.header->module;
    wanted.earlier = LOAD(&found.pool.header->used);
    primrose_let_go(&found);
  }
  return primrose_create_run(folder, name, &wanted);
}

static long primrose_find_run(const struct data_folder *folder, const struct run_header *wanted, u32 share,
                              struct found *found) {
  u64 origin = folder->origin;
  for (u32 index = 0; index < wanted->name_size; index++)
    origin = primrose_mix(origin, (unsigned char)folder->test[index]);
  char name[48], *end = primrose_put(primrose_put_number(name, wanted->module, 16, 16), "-", -1);
  end = primrose_put(primrose_put_number(end, origin, 16, 16), "-", -1);
  long error = -EEXIST;
  /* A file that is damaged, foreign or full is left as it is, and the next name is tried. */
  for (int serial = 0; serial < 1000 && error == -EEXIST; serial++) {
    primrose_put(primrose_put_number(end, serial, 10, 3), ".run", -1);
    if ((error = primrose_join_both(folder, name, wanted, share, found)) != -ENOENT)
      continue;
    error = wanted->units_size ? primrose_create_own(folder, name, *wanted) : primrose_create_pool(folder, name, *wanted);
    if (!error || error == -EEXIST)
      error = primrose_join_both(folder, name, wanted, share, found);
  }
  return error;
}

static u64 primrose_enough_nodes(void) {
  u64 most = 0;
  FOR_EACH_UNIT(unit)
    most += unit->most_nodes;
  return most ? RACING_THREADS * most + SPARE_NODES : 0;
}

static long primrose_open_run_in(struct data_folder *folder, u64 capacity) {
  struct run_header wanted = {RUN_MAGIC, WITH_OWN_NODES, .units_size = UNITS_SIZE};
  FOR_EACH_UNIT(unit)
    wanted.module = primrose_mix(primrose_mix(wanted.module, unit->id[0]), unit->id[1]);
  while (folder->test[wanted.name_size])
    wanted.name_size++;
  const u64 limit = primrose_limit(RLIMIT_FSIZE), front = primrose_run_size(&wanted, 0);
  if (limit < front)
    return -EFBIG;
  const u64 allowed = (limit - front) / sizeof(struct run_node);
  const u64 enough = primrose_enough_nodes();
  capacity = primrose_least(capacity, allowed);
  if (capacity <= FEW_NODES || enough <= (wanted.name_size ? 0 : FEW_NODES))
    wanted.capacity = capacity = primrose_least(capacity, enough);
  else
    wanted.version = WITH_POOL;
  wanted.version += wanted.name_size ? NAMED : 0;
  folder->capacity = capacity;
  folder->origin = primrose_origin(folder->file, folder->user, capacity);

  struct found found = {{0, 0}, {0, 0}};
  const long error = primrose_find_run(folder, &wanted, GOING_ON, &found);
  if (error)
    return error;
  const struct mapping *pool = found.pool.header ? &found.pool : &found.run;
  const u64 before_nodes = found.pool.header ? sizeof(struct run_header) : front;
  primrose_run.pool = pool->header;
  primrose_run.nodes = AT(pool->header, before_nodes);
  primrose_run.capacity = (pool->size - before_nodes) / sizeof(struct run_node);
  STORE(&primrose_run.header, found.run.header);
  /* There is no later chance to say that the room may not last. */
  return primrose_run.capacity < capacity && primrose_run.capacity < FEW_NODES ? -ENOSPC : 0;
}

static void primrose_open_run(const char *path, const char *test, u64 capacity) {
  struct data_folder folder = {.user = SYSCALL(geteuid), .test = test};
  long error = folder.file = primrose_open_folder(path, folder.user);
  if (folder.file >= 0) {
    error = primrose_open_run_in(&folder, capacity);
    SYSCALL(close, folder.file);
  }
  if (error)
    primrose_complain(path, error);
}
