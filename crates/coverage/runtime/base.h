/* What every form of the runtime has. `src/embed/runtime.rs` lists each form's files, and defines these:

   TUNED   Sites are assembly for this architecture. Otherwise they are ordinary code that calls ENTRY.
   MEMORY  There is no operating system, and the states have this many bytes. */

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT32_TYPE__ i32;
typedef __UINTPTR_TYPE__ uptr;

#define HIDDEN __attribute__((visibility("hidden")))
#define AT(base, offset) ((void *)((char *)(base) + (offset)))

#if __GCC_ATOMIC_POINTER_LOCK_FREE == 2 || !defined(MEMORY)
#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
/* On failure, `*expected` becomes what is there. */
#define SWAP_IF(place, expected, value) \
  __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#endif

/* A table has an entry for the root and for each move. That is four times the last move that can follow (0 for none),
   plus these: the move is the first from its segment; it lies on a cycle. */
enum { FIRST_MOVE = 1, RECURS = 2 };

/* What a root has for a move. It is the one before the first, as in the tables. */
#define NO_MOVE ((u32)-1)

/* The low bit of a transition that nobody has taken. */
enum { UNKNOWN = 1 };

/* The low bits of what ordinary code passes to ENTRY. The rest is the address of a transition, four times the move of
   a start, or the address of a coroutine's frame. */
enum { OF_TRANSITION, OF_START, OF_RESUMPTION, OF_SUSPENSION };

/* Gives null if there is no room. What covered code is about to read is `packed` together, where that pays. */
static void *primrose_allocate(uptr bytes, int packed);
