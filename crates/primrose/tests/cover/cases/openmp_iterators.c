// options: -fopenmp
// The loops that list an iterator's items are GCC's.
// expect by_ones: 1/1
// expect by_steps: 1/1
// expect decides: 2/2
// expect near: 1/1
// expect bounded: 2/2
// expect least: 2/2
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
void near(int n) {
#pragma omp task affinity(iterator(i = 0 : n) : data[i])
  data[0]++;
}
void bounded(int n) {
#pragma omp taskwait depend(iterator(i = 0 : (n < 4 ? n : 4)), in : data[i])
}
void least(int n) {
#pragma omp atomic compare
  data[1] = n < data[1] ? n : data[1];
  if (n)
    data[2]++;
}
int main(void) {
  near(2), bounded(0), bounded(8), least(0), least(1);
  by_ones(0), by_steps(8, 2), decides(0), decides(8);
}
// only GCC: it names the functions that GCC outlines
