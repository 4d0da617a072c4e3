// Holds back the unit's assembly, so that primrose has the last word on it wherever it goes:
// a file, a pipe or the standard output.
#include "wire.h"

namespace primrose {
namespace assembly {

void (*gcc_file_start)();
void (*gcc_file_end)();
FILE *destination;
char *captured;
size_t captured_size;

void capture() {
  destination = asm_out_file;
  asm_out_file = open_memstream(&captured, &captured_size);
  if (!asm_out_file)
    fatal_error(UNKNOWN_LOCATION, "primrose: cannot hold the assembly in memory: %m");
  gcc_file_start();
}

void release() {
  gcc_file_end();
  if (ferror(asm_out_file) || fclose(asm_out_file) != 0)
    fatal_error(UNKNOWN_LOCATION, "primrose: cannot hold the assembly in memory: %m");
  asm_out_file = destination;
  // A run that fails writes nothing, since another may follow it into the same pipe.
  if (!seen_error() && !werrorcount) {
    if (server_is_running()) {
      Reply reply = Request(OfUnit::end).number(captured_size).ask({captured, captured_size});
      const std::string_view finished = reply.view();
      fwrite(finished.data(), 1, finished.size(), asm_out_file);
    } else {
      fwrite(captured, 1, captured_size, asm_out_file);
    }
  }
  free(captured);
}

void install() {
  gcc_file_start = targetm.asm_out.file_start;
  gcc_file_end = targetm.asm_out.file_end;
  targetm.asm_out.file_start = capture;
  targetm.asm_out.file_end = release;
}

} // namespace assembly
} // namespace primrose
