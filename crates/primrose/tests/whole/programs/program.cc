#include <cstdio>
#include <thread>

#include "containers.h"

static Samples early = Samples(40, 2.0f);

int main() {
  Filter *filter = make_filter();
  printf("%s %a\n", dynamic_cast<Named &>(*filter).name().c_str(), filter->apply(early));
  Samples passed;
  std::thread([&] {
    passed = ramp(100);
    printf("thread %a %d\n", Square().apply(passed), int(scratch.size()));
  }).join();
  try {
    spill(passed);
  } catch (Spill &spilt) {
    printf("%s %a\n", spilt.what(), filter->apply(spilt.rest));
  }
  delete filter;
  printf("one address: %d %d\n", address_of_exported() == exported, address_of_width() == width);
  printf("%d %d %d %ld\n", address_of_width()(), exported(), unchanging(table()[0]), Scale<long>().by(2));
  printf("%s %d %d\n", isa, strides[0], WIDTH > 16 ? strides[WIDTH > 16 ? 2 : 0] : 0);
  printf("aligned: %d, calls: %d\n", reinterpret_cast<std::uintptr_t>(shared_buffer) % WIDTH == 0, calls());
}
