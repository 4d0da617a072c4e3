#define PIXMAN_VERSION 1
#define PIXMAN_VERSION_STRING "1"
#ifndef PIXMAN_API
#define PIXMAN_API
#endif
