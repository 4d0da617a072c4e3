/* Debian's Lua source expects its packaging to make this file. */
#define DEB_HOST_MULTIARCH "none"
