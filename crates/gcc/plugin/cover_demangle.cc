// C++ names by this compiler's own demangler, which knows every mangling that the compiler makes.
// The one that primrose was linked with may be older.
#include "cover.h"

#include <setjmp.h>

// Weak, since the compilers of other languages may lack it.
extern "C" __attribute__((weak)) int
cplus_demangle_v3_callback(const char *symbol, int options, void (*sink)(const char *, size_t, void *), void *state);

std::string primrose::cover::demangled(const char *symbol) {
  // `DMGL_PARAMS`, `DMGL_ANSI`, `DMGL_VERBOSE` and `DMGL_NO_RECURSE_LIMIT`, whose header plugins do not get.
  constexpr int options = 1 | 1 << 1 | 1 << 3 | 1 << 18;
  // The demangler's stack grows with the symbol, and a short symbol can stand for a name of gigabytes.
  constexpr size_t longest_symbol = 1 << 13, longest_name = 1 << 16;
  static std::string name;
  static jmp_buf too_long;
  const auto append = [](const char *piece, size_t length, void *) {
    if (name.append(piece, length).size() > longest_name)
      longjmp(too_long, 1);
  };
  if (!cplus_demangle_v3_callback || !startswith(symbol, "_Z") || strlen(symbol) > longest_symbol)
    return "";
  name.clear();
  if (setjmp(too_long))
    return "";
  return cplus_demangle_v3_callback(symbol, options, append, nullptr) ? name : "";
}
