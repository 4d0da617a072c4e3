// Functions to mutate. Each build defines one macro, and gets one function named SUBJECT.
extern "C" {
int first(int), second(int), third(int, int);

#ifdef arithmetic
long SUBJECT(long a, long b, int c, unsigned d) { return (a + 17) * b - (c > 100 ? c / 7 : c ^ 0x55) + (d >> 3); }
#endif

#ifdef floats
double SUBJECT(double x, double y, float z) { return x > 2.3 ? x * 1.7 - y : y / x + z * 0.3f; }
#endif

#ifdef loops
void SUBJECT(float *out, const float *in, int rows, int columns) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      out[j * rows + i] = in[i * columns + j] - 0.7f;
}
#endif

#ifdef vectors
void SUBJECT(float *__restrict out, const float *in) {
  for (int i = 0; i < 256; i++)
    out[i] = (in[i] - 1.3f) / in[i + 256];
}
#endif

#ifdef calls
int SUBJECT(int a, int b) { return first(a + 3) < 9 ? second(b - 5) + a : third(b, a * 5); }
#endif

#ifdef cases
int SUBJECT(int key, int a, int b) {
  switch (key) {
  case 0: return a + 11;
  case 1: return a - b;
  case 2: return first(a) + 2;
  case 3: return b * 7;
  case 4: return a ^ 99;
  case 5: return second(b) - 4;
  case 6: return a / b;
  case 7: return b << 4;
  case 8: return a & b;
  case 9: return third(b, a);
  case 10: return a * b;
  case 11: return b >> 2;
  case 12: return a | 48;
  default: return -3;
  }
}
#endif

#ifdef exceptions
int SUBJECT(int a) {
  int sum = 0;
  try { sum = first(a); } catch (int) { sum = 41; }
  try { sum += second(sum); } catch (long) { sum -= 6; } catch (char) { sum = 8; }
  return sum;
}
#endif
}
