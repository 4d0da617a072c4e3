/* Only GCC's last passes find that `check` leaves memory alone, and `caller` is then compiled otherwise. */
#define WEIGHED(row) (row[1] * 3 + row[2] * 6 + row[3] * 9)

int rows[16][16], data[999], failures;

__attribute__((noinline)) void check(void) {
  int sums[16];
  for (int i = 0; i < 16; i++)
    sums[i] = WEIGHED(rows[i]);
  for (int i = 0; i < 16; i++)
    if (sums[i] != WEIGHED(rows[i]))
      failures++;
}

__attribute__((noipa)) int caller(int *a, int n, int checks) {
  int before = failures;
  if (checks)
    check();
  for (int i = 0; i < n; i++)
    a[i] = a[i] * a[i] + before;
  return failures - before;
}

int main(void) {
  for (int round = 0; round < 300000; round++)
    caller(data, 999, 0);
}
