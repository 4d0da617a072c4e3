// GCC's headers, in the order that they need. Each file includes the further ones that it alone uses.
#pragma once

#define INCLUDE_ALGORITHM
#define INCLUDE_MAP
#define INCLUDE_MEMORY
#define INCLUDE_SET
#define INCLUDE_STRING
#define INCLUDE_VECTOR
// These come first because GCC's headers poison names that they use.
#include <spawn.h>
#include <string_view>
#include <sys/socket.h>

#include <gcc-plugin.h>

#include <backend.h>
#include <target.h>
#include <rtl.h>
#include <tree.h>
// This one refuses to follow the headers for diagnostics.
#include <cp/cp-tree.h>
// It would send this to a function that only the C++ compiler has.
#undef seen_error
#include <gimple.h>
#include <tree-pass.h>
#include <memmodel.h>
#include <ssa.h>
#include <emit-rtl.h>
#include <cgraph.h>
#include <diagnostic.h>
#include <stringpool.h>
#include <attribs.h>
#include <fold-const.h>
#include <gimple-iterator.h>
#include <context.h>
#include <langhooks.h>
#include <opts.h>
#include <output.h>
#include <toplev.h>
