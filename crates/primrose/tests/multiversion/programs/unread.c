/* The default unrolls both loops and finds that it need read nothing. The clone vectorises one, and does read. */
#define WEIGHED(row) (row[1] * 3 + row[2] * 6 + row[3] * 9)

__attribute__((noinline)) int check(int rows[][16]) {
  int sums[16];
  for (int i = 0; i < 16; i++)
    sums[i] = WEIGHED(rows[i]);
  for (int i = 0; i < 16; i++)
    if (sums[i] != WEIGHED(rows[i])) __builtin_abort();
  return 0;
}

int main(void) {
  int rows[16][16];
  for (int i = 0; i < 16; i++)
    for (int j = 0; j < 16; j++) {
      rows[i][j] = i + j + 4321;
      __asm__ volatile("");
    }
  return check(rows);
}
