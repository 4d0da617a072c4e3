// Run as `driver WORKLOAD PERCENT`. It prints a sum of the results.
#include <Eigen/Dense>
#include <cstdio>
#include <string>

using namespace Eigen;

#define KERNEL __attribute__((noinline)) void

KERNEL gemm(MatrixXf &c, const MatrixXf &a, const MatrixXf &b) { c.noalias() = a * b; }
KERNEL gemv(VectorXf &y, const MatrixXf &a, const VectorXf &x) { y.noalias() = a * x; }
KERNEL arithmetic(ArrayXf &r, const ArrayXf &p, const ArrayXf &q) { r = p * q + p.square() * 0.5f - q; }
KERNEL exponential(ArrayXf &r, const ArrayXf &p) { r = p.exp(); }
KERNEL round_down(ArrayXf &r, const ArrayXf &p) { r = p.floor(); }

int main(int, char **words) {
  MatrixXf a = MatrixXf::Random(128, 128), b = MatrixXf::Random(128, 128), c = MatrixXf::Zero(128, 128);
  VectorXf x = VectorXf::Random(128), y = x;
  ArrayXf p = ArrayXf::Random(1024), q = ArrayXf::Random(1024), r = p;
  const auto repeat = [words](const std::string &name, long rounds, auto kernel) {
    for (long left = name == words[1] ? rounds * atol(words[2]) / 100 : 0; left > 0; left--)
      kernel();
  };
  repeat("gemm", 4000, [&] { gemm(c, a, b); });
  repeat("gemv", 300000, [&] { gemv(y, a, x); });
  repeat("array", 2000000, [&] { arithmetic(r, p, q); });
  repeat("exp", 500000, [&] { exponential(r, p); });
  repeat("floor", 2000000, [&] { round_down(r, p); });
  printf("%a %a %a\n", c.sum(), y.sum(), r.sum());
}
