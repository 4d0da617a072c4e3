// A header that the plain compiler precompiled has its functions folded at the user's level, and so other paths.
// As for one that was made with other options, the header's text is read in its place.
#include "cover.h"
#include "declared_language.h"

namespace primrose::cover {
namespace precompiled {

constexpr char measure[] = "header";

void *(*gcc_get_validity)(size_t *);
const char *(*gcc_check_validity)(const void *, size_t);
int (*gcc_is_valid)(cpp_reader *, const char *, int);

// It follows the target's own data, where the plain compiler does not look.
std::string tag;
bool was_tagged;

void *get_validity(size_t *size) {
  char *data = static_cast<char *>(gcc_get_validity(size));
  data = static_cast<char *>(xrealloc(data, *size + tag.size()));
  memcpy(data + *size, tag.data(), tag.size());
  *size += tag.size();
  return data;
}

const char *check_validity(const void *data, size_t size) {
  was_tagged =
      size >= tag.size() && memcmp(static_cast<const char *>(data) + size - tag.size(), tag.data(), tag.size()) == 0;
  return gcc_check_validity(data, size);
}

// GCC uses a precompiled header whose text has gone or changed, so then we must too.
bool text_is_the_same(const std::string &name, int file) {
  struct stat header, compiled;
  return stat(name.substr(0, name.rfind(".gch")).c_str(), &header) == 0 && fstat(file, &compiled) == 0 &&
         std::make_pair(header.st_mtim.tv_sec, header.st_mtim.tv_nsec) <=
             std::make_pair(compiled.st_mtim.tv_sec, compiled.st_mtim.tv_nsec);
}

int is_valid(cpp_reader *reader, const char *name, int file) {
  const int verdict = gcc_is_valid(reader, name, file);
  if (verdict != 1 || was_tagged || is_exempt(measure) || !text_is_the_same(name, file))
    return verdict;
  suspect(measure);
  return 0;
}

} // namespace precompiled

void tell_precompiled_headers_apart(const std::string &mode) {
  using namespace precompiled;
  if (!&parse_in)
    return;
  tag = std::string(plugin_name) + " " + mode;
  gcc_get_validity = std::exchange(targetm.get_pch_validity, get_validity);
  gcc_check_validity = std::exchange(targetm.pch_valid_p, check_validity);
  on_event(PLUGIN_START_UNIT, [](void *, void *) {
    gcc_is_valid = cpp_get_callbacks(parse_in)->valid_pch;
    if (gcc_is_valid)
      cpp_get_callbacks(parse_in)->valid_pch = is_valid;
  });
}

} // namespace primrose::cover
