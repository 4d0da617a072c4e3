// options: -fopenmp
// expect main._omp_fn.0: 2/2
#include <omp.h>
int odd, even;
int main(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() % 2)
    odd++;
  else
    even++;
  return odd != 1 || even != 1;
}
// only GCC: it names the functions that GCC outlines
