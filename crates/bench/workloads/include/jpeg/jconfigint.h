/* The private half of jconfig.h. */
#define BUILD ""
#define VERSION ""
#define PACKAGE_NAME ""
#define INLINE inline __attribute__((always_inline))
#define THREAD_LOCAL __thread
#define FALLTHROUGH __attribute__((fallthrough));
#define SIZEOF_SIZE_T 8
#define HAVE_BUILTIN_CTZL
