#include <cstdio>

#include "containers.h"

template struct Scale<long>;

const int strides[] = {WIDTH, 7
#if WIDTH > 16
                       , 9
#endif
};
const char *const isa = WIDTH > 16 ? "wide" : "narrow";
thread_local Samples scratch(WIDTH, 1.0f);
alignas(WIDTH) float shared_buffer[32];

static struct Lifetime {
  Samples kept = ramp(8);
  ~Lifetime() { printf("ending with %d and %d\n", WIDTH, int(kept.size())); }
} lifetime;

Filter::~Filter() { calls()++; }

Samples ramp(int count) {
  Samples samples;
  for (int i = 0; i < count; i++)
    samples.push_back(i * 0.1f + 0.3f);
  return samples;
}

Filter *make_filter() { return new Square; }
void spill(const Samples &samples) { throw Spill(samples); }
int exported() { return width() + unchanging(table()[0]) + calls()++; }
int (*address_of_exported())() { return exported; }
int (*address_of_width())() { return width; }
