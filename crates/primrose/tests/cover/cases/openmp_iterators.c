// options: -fopenmp
// The loops that list an iterator's dependences are GCC's.
// expect by_ones: 1/1
// expect by_steps: 1/1
// expect decides: 2/2
// every line ran
int data[64];
void by_ones(int n) {
#pragma omp task depend(iterator(i = 0 : n), in : data[i])
  data[0]++;
}
void by_steps(int n, int step) {
#pragma omp taskwait depend(iterator(i = 0 : n : step, unsigned j = 0 : n), in : data[i + j])
}
void decides(int n) {
  if (n) {
#pragma omp taskwait depend(iterator(i = 0 : n), out : data[i])
  }
}
int main(void) {
  by_ones(0), by_steps(8, 2), decides(0), decides(8);
}
