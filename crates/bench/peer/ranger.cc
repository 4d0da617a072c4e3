// The peer of the range benchmarks: GCC's own gimple_ranger and path_range_query, right after the `ssa` pass.
//
// With `-fplugin-arg-ranger-answers=FILE` it appends, for each function, `function SYMBOL SECONDS`, and then
//   name VERSION ZEROS ONES LOW HIGH ...   each integer SSA name's known bits and intervals, in hexadecimal
//   test BLOCK 0|1                         for each condition that cannot vary
//   export SECONDS                         the time that our own exporter takes on it, which is stated apart
// With `-fplugin-arg-ranger-paths=FILE` too, it reads a tree of paths for each function: the number of
// nodes, and for each in preorder its depth, its block and the number of paths through it. It then appends
//   infeasible COUNT
#include "../../gcc/plugin/gcc.h"

#include <plugin-version.h>

#include "../../gcc/plugin/export.cc"
#include "../../gcc/plugin/wire.cc"

#include <cfganal.h>
#include <cfgloop.h>
#include <gimple-range.h>
#include <gimple-range-path.h>

int plugin_is_GPL_compatible;

namespace {

FILE *answers, *paths;

double cpu_seconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

void report_function(function *fn, double seconds) {
  fprintf(answers, "function %s %.9f\n",
          targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(fn->decl))), seconds);
}

void report_bits(const wide_int &bits) {
  const widest_int wide = widest_int::from(bits, UNSIGNED);
  fprintf(answers, " %lx%016lx", wide.elt(1), wide.elt(0));
}

void ask_for_ranges(function *fn) {
  std::vector<std::pair<unsigned, int_range<3, true>>> names;
  std::vector<std::pair<int, bool>> tests;
  names.reserve(num_ssa_names);
  const double start = cpu_seconds();
  calculate_dominance_info(CDI_DOMINATORS);
  gimple_ranger *ranger = enable_ranger(fn);
  auto ask = [&](tree name, gimple *definition) {
    if (!name || TREE_CODE(name) != SSA_NAME || !INTEGRAL_TYPE_P(TREE_TYPE(name)))
      return;
    names.emplace_back(SSA_NAME_VERSION(name), TREE_TYPE(name));
    if (!ranger->range_of_stmt(names.back().second, definition, name))
      names.back().second.set_varying(TREE_TYPE(name));
  };
  basic_block block;
  FOR_EACH_BB_FN(block, fn) {
    for (gphi_iterator at = gsi_start_phis(block); !gsi_end_p(at); gsi_next(&at))
      ask(gimple_phi_result(at.phi()), at.phi());
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      ask(gimple_get_lhs(statement), statement);
      int_range<2> outcome;
      if (is_a<gcond *>(statement) && ranger->range_of_stmt(outcome, statement) && outcome.singleton_p())
        tests.emplace_back(block->index, !outcome.zero_p());
    }
  }
  disable_ranger(fn);
  report_function(fn, cpu_seconds() - start);

  const double before_export = cpu_seconds();
  primrose::Request request;
  primrose::write_function(request);
  fprintf(answers, "export %.9f\n", cpu_seconds() - before_export);

  for (const auto &[version, range] : names) {
    fprintf(answers, "name %u", version);
    if (range.undefined_p()) {
      fputs(" 0 0", answers);
    } else {
      const irange_bitmask bits = range.get_bitmask();
      report_bits(~bits.mask() & ~bits.value());
      report_bits(~bits.mask() & bits.value());
    }
    for (unsigned i = 0; i < range.num_pairs(); i++) {
      report_bits(range.lower_bound(i));
      report_bits(range.upper_bound(i));
    }
    fputc('\n', answers);
  }
  for (const auto &[index, outcome] : tests)
    fprintf(answers, "test %d %d\n", index, outcome);
}

// Whether the test at the end of `prefix` cannot choose `next`.
bool rules_out(gimple_ranger &ranger, path_range_query &along, const std::vector<basic_block> &prefix,
               basic_block next) {
  basic_block last = prefix.back();
  edge taken = find_edge(last, next);
  int_range_max needed, found;
  gimple *test = last == ENTRY_BLOCK_PTR_FOR_FN(cfun) ? nullptr : ranger.gori().edge_range_p(needed, taken);
  if (!test)
    return false;
  auto_vec<basic_block, 64> reversed;
  for (auto block = prefix.rbegin(); block != prefix.rend() && *block != ENTRY_BLOCK_PTR_FOR_FN(cfun);
       ++block)
    reversed.safe_push(*block);
  // A path query needs two blocks.
  range_query *query = &ranger;
  if (reversed.length() > 1) {
    along.reset_path(reversed, nullptr);
    query = &along;
  }
  gswitch *choice = dyn_cast<gswitch *>(test);
  if (!(choice ? query->range_of_expr(found, gimple_switch_index(choice), test)
               : query->range_of_stmt(found, test)))
    return false;
  found.intersect(needed);
  return found.undefined_p() || (query == &along && along.unreachable_path_p());
}

void ask_about_paths(function *fn) {
  struct Node {
    unsigned depth, block, paths;
  };
  unsigned count;
  if (fscanf(paths, "%u", &count) != 1)
    fatal_error(UNKNOWN_LOCATION, "the file of paths ends early");
  std::vector<Node> nodes(count);
  for (Node &node : nodes)
    if (fscanf(paths, "%u %u %u", &node.depth, &node.block, &node.paths) != 3)
      fatal_error(UNKNOWN_LOCATION, "the file of paths ends early");

  unsigned infeasible = 0;
  const double start = cpu_seconds();
  if (count > 0) {
    calculate_dominance_info(CDI_DOMINATORS);
    mark_dfs_back_edges(fn);
    gimple_ranger *ranger = enable_ranger(fn);
    ranger->gori().set_switch_limit();
    {
      path_range_query along(*ranger);
      std::vector<basic_block> prefix;
      for (const Node &node : nodes) {
        // It is below a node that was ruled out.
        if (node.depth > prefix.size())
          continue;
        prefix.resize(node.depth);
        basic_block block = BASIC_BLOCK_FOR_FN(fn, node.block);
        if (!prefix.empty() && rules_out(*ranger, along, prefix, block))
          infeasible += node.paths;
        else
          prefix.push_back(block);
      }
    }
    disable_ranger(fn);
  }
  report_function(fn, cpu_seconds() - start);
  fprintf(answers, "infeasible %u\n", infeasible);
}

struct Questions : gimple_opt_pass {
  Questions() : gimple_opt_pass(pass_data{GIMPLE_PASS, "peer", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0}, g) {}
  unsigned execute(function *fn) override {
    (paths ? ask_about_paths : ask_for_ranges)(fn);
    return 0;
  }
};

struct Stop : simple_ipa_opt_pass {
  Stop()
      : simple_ipa_opt_pass(pass_data{SIMPLE_IPA_PASS, "peer-stop", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0},
                            g) {}
  unsigned execute(function *) override { exit(SUCCESS_EXIT_CODE); }
};

} // namespace

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *running) {
  if (strcmp(running->basever, gcc_version.basever) != 0)
    return 1;
  for (int i = 0; i < plugin->argc; i++) {
    const bool is_input = strcmp(plugin->argv[i].key, "paths") == 0;
    if (!((is_input ? paths : answers) = fopen(plugin->argv[i].value, is_input ? "r" : "a")))
      fatal_error(UNKNOWN_LOCATION, "cannot open %qs: %m", plugin->argv[i].value);
  }
  for (register_pass_info info : {register_pass_info{new Questions, "ssa", 1, PASS_POS_INSERT_AFTER},
                                  register_pass_info{new Stop, "build_ssa_passes", 1, PASS_POS_INSERT_AFTER}})
    register_callback(plugin->base_name, PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
  return 0;
}
