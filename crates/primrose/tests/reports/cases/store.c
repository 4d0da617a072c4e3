int broken, noise;
/* The tests of justifications and gates go by these lines. */

int store(int size, int verbose) {
  int room = size + 8;
  if (verbose)
    noise++;
  if (broken) {
    noise = room;
    return -1;
  }
  return room;
}

int ends(int first, int middle, int last) {
  if (first)
    noise++;
  if (middle)
    noise++;
  if (last)
    noise++;
  return 0;
}

int clip(unsigned char byte) {
  if (byte > 9)
    byte = 9;
  if (byte > 20) {
    noise++;
    return 0;
  }
  return byte;
}

int main(int count, char **words) {
  broken = count > 1;
  store(1, 0), store(1, 1), clip(1), clip(10);
  return ends(0, 0, 0) + ends(0, 1, 0) + ends(0, 0, 1) + ends(0, 1, 1) + ends(1, 0, 0) + ends(1, 1, 0) + ends(broken, 1, 1);
}
