// options: -fopenmp
// An OpenMP loop has the paths of the loop in the source, and the other constructs add none.
// expect plain: 5/5
// expect by_blocks._omp_fn.0: 5/5
// expect by_chunks._omp_fn.0: 5/5
// expect on_demand._omp_fn.0: 5/5
// expect reduces._omp_fn.0: 5/5
// expect by_lanes: 5/5
// expect keeps_the_last: 5/5
// expect constructs._omp_fn.0: 1/1
// expect decides._omp_fn.0: 2/2
// every line ran
int data[64], sink;
double total;
void work(int i) { __atomic_fetch_add(&sink, i, __ATOMIC_RELAXED); }
void plain(int n) {
  for (int i = 0; i < n; i++)
    work(i);
}
void by_blocks(int n) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < n; i++)
    data[i] = i;
}
void by_chunks(int n) {
#pragma omp parallel for schedule(static, 1) num_threads(2)
  for (int i = 0; i < n; i++)
    work(i);
}
void on_demand(int n) {
#pragma omp parallel for schedule(dynamic) num_threads(2)
  for (int i = 0; i < n; i++) work(i);
}
void reduces(int n) {
  int last = 0;
#pragma omp parallel for reduction(+ : total) lastprivate(last) num_threads(2)
  for (int i = 0; i < n; i++)
    total += last = i;
  sink += last;
}
void by_lanes(int n) {
#pragma omp simd
  for (int i = 0; i < n; i++)
    data[i]++;
}
void keeps_the_last(int n) {
  int last = 0;
#pragma omp simd lastprivate(last)
  for (int i = 0; i < n; i++)
    last = data[i];
  sink += last;
}
void constructs(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp single
    work(1);
#pragma omp sections
    {
      work(2);
#pragma omp section
      work(3);
    }
#pragma omp critical
    work(4);
#pragma omp atomic
    total *= 2;
#pragma omp masked
    work(5);
  }
}
void decides(int n) {
#pragma omp parallel num_threads(2)
#pragma omp single
  if (n)
    work(1);
}
int main(void) {
  for (int n = 0; n <= 8; n += 8)
    plain(n), by_blocks(n), by_chunks(n), on_demand(n), reduces(n), by_lanes(n), keeps_the_last(n),
        constructs(), decides(n);
}
// only GCC: it names the functions that GCC outlines
