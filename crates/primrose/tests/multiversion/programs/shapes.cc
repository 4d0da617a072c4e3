#include "shapes.h"
#include <numeric>
#include <thread>

int main() {
  std::vector<int> data(101);
  std::iota(data.begin(), data.end(), -20);
  Gain gain(3);
  Filter *volatile filter = &gain;
  filter->apply(data.data(), 101);
  Big big;
  std::iota(big.values, big.values + 64, 5);
  std::printf("%s %d %d\n", gain.name().c_str(), dot(data.data(), data.data(), 101), before_main);
  std::printf("%d %d\n", total(big, 2), weigh(101, data.data(), 2.5));
  std::printf("one address: %d %d\n", dot_in_library() == dot<int>, total_in_library() == total);
  for (int mode = 1; mode <= 6; mode++)
    try {
      checked(data.data(), 101, mode);
    } catch (const std::exception &error) {
      std::puts(error.what());
    } catch (int value) {
      std::printf("caught %d\n", value);
    }
  for (int mode = 3; mode <= 5; mode++)
    std::printf("recovered %d\n", recover(data.data(), 101, mode));
  int sums[2];
  std::thread other([&] { sums[0] = total(big, 7); });
  sums[1] = total(big, 8);
  other.join();
  std::printf("%d %d %u\n", sums[0], sums[1], series(1001));
}
