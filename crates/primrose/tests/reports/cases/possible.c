// Each function has paths that look possible to intervals, and are not. `main` takes all the others.

struct reader { const char *at; int broken; char why[8]; };
static void refuse(struct reader *r, char why) { r->why[0] = why; r->broken = 1; }
static void step(struct reader *r) { if (*r->at == '?') refuse(r, '?'); else r->at++; }
int sticky(struct reader *r, int n) {
  int score = 0;
  while (n-- > 0) {
    step(r);
    if (r->broken) score--;
    else score++;
  }
  return score;
}

static void widen(const char *text, int *wide) {
  unsigned char byte = *text;
  *wide = byte < 0x80 ? byte : byte + 0x300;
}
int through_pointer(const char *text) {
  int wide, sum = 0;
  widen(text, &wide);
  if (wide == '?') sum += 1;
  if (*text == '?') sum += 2;
  return sum;
}

int gathered(const char *bytes, int size) {
  int value = bytes[0] & 0x0F;
  if (size < 2 || size > 3) return 0;
  for (int i = 1; i < size; i++) value = (value << 6) + (bytes[i] & 0x3F);
  if (value > 0x3FF)
    if (size == 2) return -1;
  return value;
}

static int mode;
static void choose(int n) { mode = n & 1 ? 4 : 7; }
int through_global(int n) {
  int sum = 0;
  choose(n);
  if (n & 1) sum += 1;
  if (mode == 7) sum += 2;
  return sum;
}

int bitwise(unsigned a, unsigned b) {
  int sum = 0;
  if (a + b == 6) sum += 1;
  if ((a ^ b) & 1) sum += 2;
  if (b & 2) sum += 4;
  return sum;
}

int main(void) {
  const char *texts[] = {"???", "a??", "aa?", "aaa", "\xff\xff\xff", "\0\0\0"};
  for (int text = 0; text < 6; text++)
    for (int n = -1; n < 6; n++) {
      struct reader reader = {text == 3 ? "aaaaaa" : texts[text], n == 5};
      if (text < 4) sticky(&reader, n);
      through_pointer(texts[text]), gathered(texts[text], n), through_global(n), bitwise(text, n);
    }
}
