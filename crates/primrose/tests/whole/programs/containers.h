// As in Eigen, each build has its own allocator and its own alignment, so a mixed process crashes.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "width.h"

typedef float Packet __attribute__((vector_size(WIDTH), may_alias));
constexpr int lanes = WIDTH / sizeof(float);

template <class T> struct Aligned {
  using value_type = T;
  APART T *allocate(std::size_t count) {
    return reinterpret_cast<T *>(static_cast<char *>(aligned_alloc(64, (count * sizeof(T) + 127) / 64 * 64)) + WIDTH);
  }
  void deallocate(T *block, std::size_t) { free(reinterpret_cast<char *>(block) - WIDTH); }
  bool operator==(const Aligned &) const { return true; }
};
using Samples = std::vector<float, Aligned<float>>;

// Its calling convention is each build's own.
struct Batch {
  Packet value;
};
APART inline Batch squared(Batch batch) { return {batch.value * batch.value}; }

APART inline int width() { return WIDTH; }
APART inline int unchanging(int n) { return n * 3; }
APART inline int &calls() {
  static int count = 100;
  return count;
}
APART inline const int *table() {
  static const int values[] = {WIDTH, 2, 3};
  return values;
}

struct Named {
  virtual std::string name() const { return "stage" + std::to_string(WIDTH); }
  virtual ~Named() { calls() += WIDTH; }
};
struct Filter {
  virtual float apply(Samples &samples) const = 0;
  virtual ~Filter();
};
struct Square : Named, Filter {
  float apply(Samples &samples) const override {
    float sum = 0;
    for (std::size_t i = 0; i + lanes <= samples.size(); i += lanes) {
      Packet &packet = *reinterpret_cast<Packet *>(&samples[i]);
      packet = squared({packet}).value;
      sum += packet[0];
    }
    return sum;
  }
};

template <class T> struct Scale {
  APART T by(T value) { return value * WIDTH; }
};
extern template struct Scale<long>;

struct Spill : std::runtime_error {
  Samples rest;
  explicit Spill(Samples samples) : std::runtime_error("spilt at " + std::to_string(WIDTH)), rest(samples) {}
};

extern const int strides[];
extern const char *const isa;
extern thread_local Samples scratch;
extern float shared_buffer[];

Samples ramp(int count);
Filter *make_filter();
void spill(const Samples &samples);
int exported();
int (*address_of_exported())();
int (*address_of_width())();
