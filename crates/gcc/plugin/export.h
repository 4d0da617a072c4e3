// Sends a function to the primrose process, before or after it is put into SSA form.
#pragma once

#include "wire.h"

namespace primrose {

// Appends the current function, which must have a CFG, as an `export::Function`. It changes nothing in GCC.
// Blocks go in the order of FOR_EACH_BB_FN, after the entry block; edges block by block, without those to the
// exit.
void write_function(Request &request);

// Has the current function stored as it is now.
inline void send_body() {
  Request body;
  write_function(body);
  Request(OfUnit::body).nest(body).defer();
}

} // namespace primrose
