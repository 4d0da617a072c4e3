#pragma once

#include "gcc.h"

namespace primrose {

// As `c++filt` prints it. Empty if the symbol is not mangled, or its name is too long.
std::string demangled(const char *symbol);

} // namespace primrose
