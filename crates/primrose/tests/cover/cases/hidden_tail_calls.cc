// options: -O2 -pthread
// Empty destructors keep no call from being a jump, on any thread. Exceptions do not make a shallow call seem deep.
// expect guarded(long): 2/2
// expect shares_a_clean_up(long): 3/3
// expect passes(long, int): 3/3
#include <pthread.h>
struct Member {
  ~Member() {}
};
struct Guard {
  Member member;
  ~Guard() {}
};
int guarded(long);
int (*volatile again)(long) = guarded;
int guarded(long n) {
  Guard guard;
  if (!n)
    return 0;
  return again(n - 1);
}
__attribute__((noipa)) int shares_a_clean_up(long n) {
  {
    Guard guard;
    if (n % 2)
      return shares_a_clean_up(n - 1);
  }
  return n ? shares_a_clean_up(n - 1) : 0;
}
__attribute__((noipa)) bool last(int outcome) { return outcome < 0 ? throw outcome : outcome; }
__attribute__((noipa)) bool passes(long n, int outcome) {
  if (!n)
    return last(outcome);
  if (!passes(n - 1, outcome))
    return false;
  return true;
}
static void *work(void *) {
  guarded(3000000);
  shares_a_clean_up(3000000);
  for (int round = 0; round < 200; round++)
    try {
      passes(round ? 1 : 3000000, -1);
    } catch (int) {
    }
  passes(1, 0);
  passes(1, 1);
  return nullptr;
}
int main() {
  pthread_t threads[4];
  for (pthread_t &thread : threads)
    pthread_create(&thread, nullptr, work, nullptr);
  for (pthread_t thread : threads)
    pthread_join(thread, nullptr);
}
// only GCC: under Clang, a call after the recursive one keeps that from being a jump
