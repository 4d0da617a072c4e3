/* The data folder: reaching it, making files in it, and saying why that failed. Only the constructor comes here. */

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

static void primrose_complain(const char *folder, long error) {
  char line[400], *end = primrose_put(line, "primrose: cannot write coverage data to ", -1);
  end = primrose_put(primrose_put(end, folder, 199), ": ", -1);
  const char *reason = primrose_reason(error);
  end = reason ? primrose_put(end, reason, -1) : primrose_put_number(primrose_put(end, "error ", -1), -error, 10, 3);
  end = primrose_put(end, "; set PRIMROSE_DATA to a folder that can take it\n", -1);
  struct statx status;
  if (primrose_stat(2, "", &status) == 0 &&
      ((status.mode & S_IFMT) != S_IFREG || status.size + sizeof line <= primrose_limit(RLIMIT_FSIZE)))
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
  if (unit->record_size > primrose_limit(RLIMIT_FSIZE))
    return -EFBIG;
  if (primrose_begin_draft(&draft, folder) < 0)
    return draft.file;
  const char *record = AT(unit, unit->record);
  const u64 now = primrose_nanoseconds(), rest = UNIT_TIME_OFFSET + sizeof now;
  const u64 time = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(now) : now;
  long error = primrose_write(draft.file, record, UNIT_TIME_OFFSET);
  error = error ? error : primrose_write(draft.file, &time, sizeof time);
  error = error ? error : primrose_write(draft.file, record + rest, unit->record_size - rest);
  error = primrose_end_draft(&draft, name, error);
  return error == -EEXIST ? 0 : error;
}

/* Half of what is free on the folder's disk, so that the program has the rest. */
static u64 primrose_disk_share(long folder) {
  struct statfs disk;
  return FSTATFS(folder, &disk) == 0 && disk.f_blocks ? (u64)disk.f_bavail * disk.f_bsize / 2 : (u64)-1;
}

/* Btrfs would need a new block each time that a page is written again. This must come while the file is empty. */
static void primrose_write_in_place(long file) {
  struct statfs disk;
  if (FSTATFS(file, &disk) == 0 && (u32)disk.f_type == BTRFS_SUPER_MAGIC)
    SYSCALL(ioctl, file, FS_IOC_SETFLAGS, &(int){FS_NOCOW_FL});
}

/* Takes disk for the start of a file, which is mapped at `address`. Without that, a store could raise SIGBUS. */
static long primrose_reserve(long file, long address, u64 size) {
  long error;
  while ((error = SYSCALL(fallocate, file, 0, WIDE(0), WIDE(size))) == -EINTR) {}
  if (error != -EOPNOTSUPP && error != -ENOSYS && error != -EINVAL)
    return error;
  /* This has the kernel add zero to a word of each page, which on a full disk only fails. */
  for (uptr word = address; word < (uptr)address + size; word += SMALLEST_PAGE)
    if (SYSCALL(futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, FUTEX_OP_ADD_ZERO) == -EFAULT)
      return -ENOSPC;
  return 0;
}
