/* The run file: one for each program or library, user and machine, which all its processes map and share.
   A fact is in the page cache as soon as it is stored, so no way of dying loses it. No descriptor stays open. */

static struct {
  struct run_header *header;
  /* The header's is not trusted, since other processes can write it. */
  u32 capacity;
  u8 complained;
  char folder[200];
} primrose_run;

static const char *primrose_reason(long error) {
  switch (-error) {
  case EPERM:
  case EACCES: return "permission denied";
  case ENOSPC:
  case EDQUOT: return "the disk is full";
  case EROFS: return "the file system is read-only";
  case EFBIG: return "the limit on file size is too low";
  case ENOTDIR: return "not a folder";
  case ENOENT: return "the folder cannot be made";
  case ELOOP: return "it is behind a link that belongs to another user";
  case EEXIST: return "this program has 1,000 run files there, all full or damaged";
  case ENOMEM: return "out of memory";
  default: return 0;
  }
}

static void primrose_complain(long error) {
  if (__atomic_exchange_n(&primrose_run.complained, 1, __ATOMIC_RELAXED))
    return;
  char line[400], *end = primrose_put(line, "primrose: cannot write coverage data to ", -1);
  end = primrose_put(primrose_put(end, primrose_run.folder, -1), ": ", -1);
  const char *reason = primrose_reason(error);
  end = reason ? primrose_put(end, reason, -1) : primrose_put_number(primrose_put(end, "error ", -1), -error, 10, 3);
  end = primrose_put(end, "; set PRIMROSE_DATA to a folder that can take it\n", -1);
  struct statx status;
  if (primrose_stat(2, "", &status) == 0 &&
      ((status.mode & S_IFMT) != S_IFREG || status.size + sizeof line <= primrose_file_size_limit()))
    primrose_write(2, line, end - line);
}

/* Opens or makes one folder. It follows a link only if that is ours or root's. */
static long primrose_open_subfolder(long parent, const char *name, u32 user) {
  const long flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
  long folder = SYSCALL(openat, parent, name, flags | O_NOFOLLOW);
  if (folder == -ENOENT) {
    long made = SYSCALL(mkdirat, parent, name, 0777);
    return made < 0 && made != -EEXIST ? made : SYSCALL(openat, parent, name, flags | O_NOFOLLOW);
  }
  struct statx link;
  if (folder < 0 && primrose_stat(parent, name, &link) == 0 && (link.mode & S_IFMT) == S_IFLNK)
    return link.uid == user || link.uid == 0 ? SYSCALL(openat, parent, name, flags) : -ELOOP;
  return folder;
}

/* An emulator with a folder of the target's libraries takes "/" for that folder. This is the root for both. */
#define UP_4 "/../../../.."
#define UP_16 UP_4 UP_4 UP_4 UP_4
#define ROOT UP_16 UP_16

static long primrose_open_folder(const char *path, u32 user) {
  long folder = primrose_open_subfolder(AT_FDCWD, *path == '/' ? ROOT : ".", user);
  while (folder >= 0 && *path) {
    u64 length = 0;
    while (path[length] && path[length] != '/')
      length++;
    if (length > 0) {
      char name[257];
      primrose_put(name, path, length < 256 ? length : 256);
      long parent = folder;
      folder = primrose_open_subfolder(parent, name, user);
      SYSCALL(close, parent);
    }
    path += length ? length : 1;
  }
  return folder;
}

/* A new file gets its name only when it is whole. */
struct draft {
  long folder, file;
  char name[32];
};

static long primrose_begin_draft(struct draft *draft, long folder) {
  char *end = primrose_put_number(primrose_put(draft->name, ".tmp", -1), SYSCALL(getpid), 16, 8);
  primrose_put_number(end, primrose_nanoseconds(), 16, 16);
  draft->folder = folder;
  return draft->file = SYSCALL(openat, folder, draft->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
}

/* Names the draft unless there was an `error`. It never replaces a file. */
static long primrose_end_draft(struct draft *draft, const char *name, long error) {
  SYSCALL(close, draft->file);
  if (!error) {
    error = SYSCALL(renameat2, draft->folder, draft->name, draft->folder, name, RENAME_NOREPLACE);
    if (!error)
      return 0;
    if (error == -EINVAL || error == -ENOSYS)
      error = SYSCALL(linkat, draft->folder, draft->name, draft->folder, name);
  }
  SYSCALL(unlinkat, draft->folder, draft->name);
  return error;
}

/* The compiler has done this already, unless it had another folder. */
static long primrose_register(long folder, const struct unit *unit) {
  char name[40], *end = primrose_put_number(primrose_put_number(name, unit->id[1], 16, 16), unit->id[0], 16, 16);
  primrose_put(end, ".unit", -1);
  struct statx status;
  struct draft draft;
  if (primrose_stat(folder, name, &status) == 0)
    return 0;
  if (unit->record_size > primrose_file_size_limit())
    return -EFBIG;
  if (primrose_begin_draft(&draft, folder) < 0)
    return draft.file;
  const char *record = AT(unit, unit->record);
  const u64 time = primrose_nanoseconds(), rest = UNIT_TIME_OFFSET + sizeof time;
  long error = primrose_write(draft.file, record, UNIT_TIME_OFFSET);
  error = error ? error : primrose_write(draft.file, &time, sizeof time);
  error = error ? error : primrose_write(draft.file, record + rest, unit->record_size - rest);
  error = primrose_end_draft(&draft, name, error);
  return error == -EEXIST ? 0 : error;
}

static u64 primrose_nodes_offset(void) { return sizeof(struct run_header) + UNITS_SIZE; }

static u64 primrose_run_size(void) {
  return primrose_nodes_offset() + primrose_run.capacity * sizeof(struct run_node);
}

/* The file is sparse: only the nodes in use take room. */
static long primrose_map(long file) {
  long address = SYSCALL(mmap, 0, primrose_run_size(), PROT_READ_WRITE, MAP_SHARED, file);
  if (address >= 0)
    SYSCALL(madvise, address, primrose_run_size(), MADV_RANDOM);
  return address;
}

/* This and the next give the mapping's address, or -EEXIST if the name is not to be had. */
static long primrose_create_run(long folder, const char *name, u64 module) {
  FOR_EACH_UNIT(unit) {
    long error = primrose_register(folder, unit);
    if (error)
      return error;
  }
  struct draft draft;
  if (primrose_begin_draft(&draft, folder) < 0)
    return draft.file;
  long error = SYSCALL(ftruncate, draft.file, primrose_run_size());
  const long address = error ? error : primrose_map(draft.file);
  error = address < 0 ? address : 0;
  for (u64 offset = 0; !error && offset < primrose_nodes_offset(); offset += SMALLEST_PAGE)
    error = primrose_is_writable(AT(address, offset)) ? 0 : -ENOSPC;
  if (!error) {
    struct run_header *header = (void *)address;
    header->magic = RUN_MAGIC;
    header->version = FORMAT_VERSION;
    header->units_size = UNITS_SIZE;
    header->module = module;
    header->capacity = primrose_run.capacity;
    FOR_EACH_UNIT(unit) {
      struct unit *copy = AT(header + 1, (char *)unit - (char *)UNITS);
      copy->id[0] = unit->id[0];
      copy->id[1] = unit->id[1];
      copy->size = unit->size;
    }
  }
  error = primrose_end_draft(&draft, name, error);
  if (error && address >= 0)
    SYSCALL(munmap, address, primrose_run_size());
  return error ? error : address;
}

static long primrose_join_run(long folder, const char *name, u64 module, u32 user) {
  const long file = SYSCALL(openat, folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  struct statx status;
  if (file < 0)
    return file == -ELOOP ? -EEXIST : file;
  const int is_ours = primrose_stat(file, "", &status) == 0 && (status.mode & S_IFMT) == S_IFREG &&
                      status.uid == user && status.size == primrose_run_size();
  const long address = is_ours ? primrose_map(file) : -EEXIST;
  SYSCALL(close, file);
  if (address < 0)
    return address;
  /* Earlier runs may leave no less than half the room. */
  const struct run_header *header = (void *)address;
  if (header->magic == RUN_MAGIC && header->version == FORMAT_VERSION && header->module == module &&
      header->capacity == primrose_run.capacity && header->used <= primrose_run.capacity / 2)
    return address;
  SYSCALL(munmap, address, primrose_run_size());
  return -EEXIST;
}

static u64 primrose_mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

/* Tells this folder on this machine from any other, so that their files can be copied into one. */
static u64 primrose_origin(long folder, u32 user) {
  struct statx status;
  char names[6][65];
  u64 hash = primrose_mix(user, primrose_run.capacity);
  if (primrose_stat(folder, "", &status) == 0)
    hash = primrose_mix(primrose_mix(primrose_mix(hash, status.device), status.inode), status.born[0] ^ status.born[1] << 32);
  if (SYSCALL(uname, names) == 0)
    for (const char *host = names[1]; *host; host++)
      hash = primrose_mix(hash, *host);
  return hash;
}

static long primrose_find_run(long folder, u32 user, u64 capacity) {
  u64 module = 0, automata = 0;
  FOR_EACH_UNIT(unit) {
    module = primrose_mix(primrose_mix(module, unit->id[0]), unit->id[1]);
    automata += unit->automaton_count;
  }
  const u64 limit = primrose_file_size_limit();
  if (limit < primrose_nodes_offset())
    return -EFBIG;
  const u64 room = (limit - primrose_nodes_offset()) / sizeof(struct run_node);
  primrose_run.capacity = automata == 0 ? 0 : capacity < room ? capacity : room;

  char name[48], *end = primrose_put(primrose_put_number(name, module, 16, 16), "-", -1);
  end = primrose_put(primrose_put_number(end, primrose_origin(folder, user), 16, 16), "-", -1);
  long result = -EEXIST;
  /* A file that is damaged, foreign or full is left as it is, and the next name is tried. */
  for (int serial = 0; serial < 1000 && result == -EEXIST; serial++) {
    primrose_put(primrose_put_number(end, serial, 10, 3), ".run", -1);
    result = primrose_join_run(folder, name, module, user);
    if (result == -ENOENT && (result = primrose_create_run(folder, name, module)) == -EEXIST)
      result = primrose_join_run(folder, name, module, user);
  }
  return result;
}

static void primrose_open_run(const char *path, u64 capacity) {
  primrose_put(primrose_run.folder, path, sizeof primrose_run.folder - 1);
  const u32 user = SYSCALL(geteuid);
  long result = primrose_open_folder(path, user);
  if (result >= 0) {
    const long folder = result;
    result = primrose_find_run(folder, user, capacity);
    SYSCALL(close, folder);
  }
  if (result < 0)
    primrose_complain(result);
  else
    STORE(&primrose_run.header, (struct run_header *)result);
}
