#include "workload.h"
#include <gsl/gsl_cblas.h>

enum { N = 200 };
static double a[N][N], b[N][N], c[N][N];

/* LU decomposition of `c` with partial pivoting, and then the solution for eight columns of `b`. */
static void solve(void) {
  static double x[N][N];
  memcpy(x, b, sizeof x);
  for (int k = 0; k < N - 1; k++) {
    int pivot = k + cblas_idamax(N - k, &c[k][k], N), rest = N - k - 1;
    if (pivot != k) {
      cblas_dswap(N, c[k], 1, c[pivot], 1);
      cblas_dswap(N, x[k], 1, x[pivot], 1);
    }
    cblas_dscal(rest, 1 / c[k][k], &c[k + 1][k], N);
    cblas_dger(CblasRowMajor, rest, rest, -1, &c[k + 1][k], N, &c[k][k + 1], 1, &c[k + 1][k + 1], N);
  }
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, N, 8, 1, *c, N, *x, N);
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, N, 8, 1, *c, N, *x, N);
  for (int row = 0; row < N; row++)
    absorb(x[row], 8 * sizeof **x);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  for (int row = 0; row < N; row++)
    for (int column = 0; column < N; column++)
      a[row][column] = next_random() / 4e9 - 0.5, b[row][column] = next_random() / 4e9 - 0.5;
  if (is("multiply")) {
    for (long round = rounds(80); round > 0; round--)
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, *a, N, *b, N, 0.5, *c, N);
  } else {
    for (long round = rounds(160); round > 0; round--) {
      memcpy(c, a, sizeof c);
      solve();
    }
  }
  absorb(c, sizeof c);
  return finish();
}
