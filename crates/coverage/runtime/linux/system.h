/* Linux. Where sites are tuned, raw system calls need no C library, and work before relocation. Elsewhere the library's
   headers have the numbers, and of its functions only `syscall` is used, since a test may replace the others. */

#if TUNED && defined(__x86_64__)
enum {
  SYS_write = 1, SYS_close = 3, SYS_mmap = 9, SYS_munmap = 11, SYS_madvise = 28, SYS_getpid = 39,
  SYS_uname = 63, SYS_ftruncate = 77, SYS_prlimit64 = 302, SYS_getuid = 102, SYS_getgid = 104,
  SYS_geteuid = 107, SYS_getegid = 108, SYS_prctl = 157, SYS_futex = 202, SYS_clock_gettime = 228,
  SYS_openat = 257, SYS_mkdirat = 258, SYS_unlinkat = 263, SYS_linkat = 265, SYS_renameat2 = 316,
  SYS_statx = 332, SYS_ioctl = 16, SYS_fstatfs = 138, SYS_fallocate = 285,
  O_DIRECTORY = 0200000, O_NOFOLLOW = 0400000,
};

static inline long primrose_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}
#elif TUNED && defined(__aarch64__)
enum {
  SYS_mkdirat = 34, SYS_unlinkat = 35, SYS_linkat = 37, SYS_ftruncate = 46, SYS_openat = 56, SYS_close = 57,
  SYS_write = 64, SYS_futex = 98, SYS_clock_gettime = 113, SYS_uname = 160, SYS_prlimit64 = 261,
  SYS_prctl = 167, SYS_getpid = 172, SYS_getuid = 174, SYS_geteuid = 175, SYS_getgid = 176,
  SYS_getegid = 177, SYS_munmap = 215, SYS_mmap = 222, SYS_madvise = 233, SYS_renameat2 = 276,
  SYS_statx = 291, SYS_ioctl = 29, SYS_fstatfs = 44, SYS_fallocate = 47,
  O_DIRECTORY = 040000, O_NOFOLLOW = 0100000,
};

static inline long primrose_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                   x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}
#endif

#if TUNED
enum {
  EPERM = 1, ENOENT = 2, EINTR = 4, ENOMEM = 12, EACCES = 13, EFAULT = 14, EEXIST = 17, ENOTDIR = 20,
  EINVAL = 22, EFBIG = 27, ENOSPC = 28, EROFS = 30, ENAMETOOLONG = 36, ENOSYS = 38, ELOOP = 40,
  EOPNOTSUPP = 95, EDQUOT = 122,

  O_RDWR = 2, O_CREAT = 0100, O_EXCL = 0200, O_NOCTTY = 0400, O_NONBLOCK = 04000, O_CLOEXEC = 02000000,
  O_PATH = 010000000,
  AT_FDCWD = -100, AT_SYMLINK_NOFOLLOW = 0x100, AT_EMPTY_PATH = 0x1000,
  S_IFMT = 0170000, S_IFREG = 0100000, S_IFLNK = 0120000,

  PROT_READ = 1, PROT_WRITE = 2, MAP_SHARED = 1, MAP_PRIVATE = 2, MAP_ANONYMOUS = 0x20, MAP_NORESERVE = 0x4000,
  MADV_RANDOM = 1, MADV_NOHUGEPAGE = 15,
  RLIMIT_FSIZE = 1, RLIMIT_DATA = 2, RLIMIT_AS = 9, FS_IOC_SETFLAGS = 0x40086602,
};

struct statfs {
  u64 f_type, f_bsize, f_blocks, f_bfree, f_bavail, spare[10];
};
#else
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define FS_IOC_SETFLAGS _IOW('f', 2, long)

/* A 32-bit system has a later form of these calls, or only that. */
#ifdef SYS_mmap2
#undef SYS_mmap
#define SYS_mmap SYS_mmap2
#undef SYS_clock_gettime
#define SYS_clock_gettime SYS_clock_gettime64
#endif
#ifdef SYS_geteuid32
#undef SYS_geteuid
#define SYS_geteuid SYS_geteuid32
#endif
#ifndef SYS_futex
#define SYS_futex SYS_futex_time64
#define SYS_ftruncate SYS_ftruncate64
#endif

long syscall(long, ...);

static long primrose_syscall(long number, long a, long b, long c, long d, long e, long f) {
#ifdef __s390__
  /* Its `mmap` takes the arguments in memory. */
  const long all[] = {a, b, c, d, e, f};
  a = number == SYS_mmap ? (long)all : a;
#endif
  const long result = syscall(number, a, b, c, d, e, f);
  return result == -1 ? -errno : result;
}
#endif

/* Gives the result, or the error's number negated. */
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(name, a, b, c, d, e, f, ...) \
  primrose_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* An address may look negative too. */
#define IS_ERROR(result) ((unsigned long)(result) >= -4095UL)

/* The arguments for a 64-bit number that fits a register, and those of `fstatfs`. */
#if !defined(SYS_mmap2)
#define WIDE(number) number
#elif __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define WIDE(number) 0, number
#else
#define WIDE(number) number, 0
#endif
#ifdef SYS_mmap2
#define FSTATFS(file, disk) SYSCALL(fstatfs64, file, sizeof *(disk), disk)
#else
#define FSTATFS(file, disk) SYSCALL(fstatfs, file, disk)
#endif

/* These are the same on every architecture. */
enum {
  RENAME_NOREPLACE = 1, STATX_BASIC_AND_BIRTH = 0xfff, STATX_BLOCK = 512, SMALLEST_PAGE = 4096,
  FUTEX_WAKE_OP_PRIVATE = 133, FUTEX_OP_ADD_ZERO = 1 << 28,
  AT_SECURE = 23, PR_GET_DUMPABLE = 3, REAL_TIME = 0, FS_NOCOW_FL = 0x800000,
};

#define BTRFS_SUPER_MAGIC 0x9123683e

struct statx {
  u32 mask, block_size;
  u64 attributes;
  u32 links, uid, gid;
  u16 mode;
  u64 inode, size, blocks, attributes_mask, accessed[2], born[2], changed[2], modified[2], special, device;
  u64 spare[14];
};

static u64 primrose_mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

static u64 primrose_least(u64 a, u64 b) { return a < b ? a : b; }

/* Does not follow a link. An empty name means the descriptor itself. */
static long primrose_stat(long folder, const char *name, struct statx *status) {
  return SYSCALL(statx, folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_AND_BIRTH, status);
}

static long primrose_write(long file, const void *bytes, uptr size) {
  for (const char *next = bytes, *end = next + size; next < end;) {
    long written = SYSCALL(write, file, next, end - next);
    if (written < 0 && written != -EINTR)
      return written;
    next += written < 0 ? 0 : written;
  }
  return 0;
}

/* Growing a file past RLIMIT_FSIZE kills the process. */
static u64 primrose_limit(int resource) {
  u64 limit[2] = {-1, -1};
  SYSCALL(prlimit64, 0, resource, 0, limit);
  return limit[0];
}

static u64 primrose_nanoseconds(void) {
  u64 time[2] = {0, 0};
  SYSCALL(clock_gettime, REAL_TIME, time);
  return time[0] * 1000000000 + time[1];
}

#if TUNED && defined(__aarch64__)
/* A system call clears the SVE registers and leaves streaming mode. This puts all that back after `work`. */
__attribute__((always_inline)) static inline void primrose_keeping_vectors(void (*work)(void)) {
  u64 features, more_features, mode = 0, length, status;
  __asm__ volatile("mrs %0,id_aa64pfr0_el1\nmrs %1,id_aa64pfr1_el1" : "=r"(features), "=r"(more_features));
  if (more_features >> 24 & 15)
    __asm__ volatile("mrs %0,s3_3_c4_c2_2" : "=r"(mode));
  const u64 streaming = mode & 1;
  if (!streaming && !(features >> 32 & 15))
    return work();
#define EACH(kind, numbers, instruction, base) \
  ".irp n," numbers "\n" instruction " " kind "\\n,[" base ",#\\n,mul vl]\n.endr\n"
#define LOW "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define HIGH ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
  __asm__ volatile(".arch armv8.2-a+sve\nrdvl %0,#1\nmrs %1,fpsr" : "=r"(length), "=r"(status));
  char *vectors = __builtin_alloca(35 * length), *predicates = vectors + 32 * length;
  /* Streaming mode has no first-fault register. */
  __asm__ volatile(EACH("z", LOW HIGH, "str", "%0") EACH("p", LOW, "str", "%1")
                   "cbnz %2,1f\nrdffr p0.b\nstr p0,[%1,#16,mul vl]\n1:"
                   :: "r"(vectors), "r"(predicates), "r"(streaming) : "memory");
  work();
  __asm__ volatile("cbz %2,1f\nmsr s3_3_c4_c2_2,%3\nb 2f\n1:\nldr p0,[%1,#16,mul vl]\nwrffr p0.b\n2:\nmsr fpsr,%4\n"
                   EACH("z", LOW HIGH, "ldr", "%0") EACH("p", LOW, "ldr", "%1")
                   :: "r"(vectors), "r"(predicates), "r"(streaming), "r"(mode), "r"(status) : "memory");
}
#else
#define primrose_keeping_vectors(work) work()
#endif

/* A compiler may call memcpy and memset even here. `src/embed/runtime.rs` sends those calls to these. */
__attribute__((used)) static void *primrose_copy(void *to, const void *from, uptr size) {
  for (uptr i = 0; i < size; i++)
    ((volatile char *)to)[i] = ((const char *)from)[i];
  return to;
}

__attribute__((used)) static void *primrose_fill(void *to, int byte, uptr size) {
  for (uptr i = 0; i < size; i++)
    ((volatile char *)to)[i] = byte;
  return to;
}

/* Each of these gives the new end of the text, and writes a zero there. */
static char *primrose_put(char *end, const char *text, u64 most) {
  while (*text && most--)
    *end++ = *text++;
  *end = 0;
  return end;
}

static char *primrose_put_number(char *end, u64 number, u32 base, int digits) {
  for (int i = digits - 1; i >= 0; i--, number /= base)
    end[i] = "0123456789abcdef"[number % base];
  end[digits] = 0;
  return end + digits;
}
