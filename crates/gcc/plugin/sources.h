// The files that the unit was read from.
#pragma once

#include "wire.h"

namespace primrose {

inline void write_included_files(Request &request, bool with_system_headers) {
  std::set<std::string> files;
  for (unsigned i = 0; i < LINEMAPS_ORDINARY_USED(line_table); i++) {
    const line_map_ordinary *map = LINEMAPS_ORDINARY_MAP_AT(line_table, i);
    if ((with_system_headers || !LINEMAP_SYSP(map)) && LINEMAP_FILE(map))
      files.insert(LINEMAP_FILE(map));
  }
  request.number(files.size());
  for (const std::string &file : files)
    request.text(file);
}

} // namespace primrose
