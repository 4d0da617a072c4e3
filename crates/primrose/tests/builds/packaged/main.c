void scale(int *to, const int *from, int by, int count);

int main(int count, char **words) {
  static int from[1000], to[1000];
  from[102] = 2;
  scale(to, from, count + 2, count + 102);
  return to[102] != 12351;
}
