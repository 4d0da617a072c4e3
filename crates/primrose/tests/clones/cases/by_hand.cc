#define VERSION(name, features, result) __attribute__((target(features))) int name(int a) { return result; }

// Two pairs of twins.
VERSION(pairs, "default", a + 1)
VERSION(pairs, "sse3", 1 + a)
VERSION(pairs, "sse4.2", a * 7)
VERSION(pairs, "avx2", a * 7)

// Without the last, its CPUs would run the second.
VERSION(sandwich, "default", a + 2)
VERSION(sandwich, "sse4.2", a + 3)
VERSION(sandwich, "avx2", a + 2)

// Neither twin runs on all of the other's CPUs.
VERSION(apart, "default", a + 4)
VERSION(apart, "aes", a + 5)
VERSION(apart, "bmi2", a + 5)

// Slower, and still not the compiler's to drop.
VERSION(slower, "default", a + 6)
VERSION(slower, "avx2", 1000 / a)

int main(int count, char **) { return pairs(count) + sandwich(count) + apart(count) + slower(count); }
