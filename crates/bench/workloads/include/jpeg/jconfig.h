/* What libjpeg-turbo's CMake run would find, with its hand-written SIMD off. */
#define JPEG_LIB_VERSION 62
#define MEM_SRCDST_SUPPORTED 1
#define BITS_IN_JSAMPLE 8
