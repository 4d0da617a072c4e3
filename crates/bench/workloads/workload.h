/* What the drivers share. Each is run as `driver WORKLOAD PERCENT SEED`, does PERCENT of a full run on
   input made from SEED, and prints a checksum of its output. A decoder reads what its encoder saved. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *workload;
static long percent;
static uint64_t random_state, checksum;

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

static inline void begin(int argc, char **argv) {
  REQUIRE(argc == 4);
  workload = argv[1];
  percent = atol(argv[2]);
  random_state = strtoull(argv[3], NULL, 10) * 2 + 1;
}

static inline int is(const char *name) { return strcmp(workload, name) == 0; }

static inline long rounds(long in_full_run) { return (in_full_run * percent + 99) / 100; }

static inline uint32_t next_random(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return random_state >> 32;
}

static inline void absorb(const void *data, size_t size) {
  const unsigned char *bytes = data;
  uint64_t sum = checksum, word;
  for (; size >= 8; size -= 8, bytes += 8) {
    memcpy(&word, bytes, 8);
    sum = (sum << 7 | sum >> 57) + word;
  }
  while (size--)
    sum = (sum << 7 | sum >> 57) + *bytes++;
  checksum = sum * 0x9e3779b97f4a7c15u;
}

static inline int finish(void) { return printf("%016llx\n", (unsigned long long)checksum) < 0; }

/* Stereo samples: a few resonances that change pitch, driven by noise. */
static inline int16_t *make_sound(size_t frames) {
  int16_t *sound = malloc(frames * 2 * sizeof *sound);
  double last[4] = {0}, before[4] = {0}, pitch[4];
  for (size_t frame = 0; frame < frames; frame++) {
    double left = 0, right = 0;
    for (int voice = 0; voice < 4; voice++) {
      if (frame % 12000 == 0)
        pitch[voice] = 1.99 - (voice + 1) * (next_random() % 100) / 2500.0;
      double now = pitch[voice] * last[voice] - 0.996 * before[voice] + (int)(next_random() % 61) - 30;
      before[voice] = last[voice];
      last[voice] = now;
      left += now * (4 - voice) / 4;
      right += now * (voice + 1) / 4;
    }
    sound[2 * frame] = (int16_t)(int)left + (int)(next_random() % 17) - 8;
    sound[2 * frame + 1] = (int16_t)(int)right + (int)(next_random() % 17) - 8;
  }
  return sound;
}

/* Words from a vocabulary, the common ones far more often. */
static inline unsigned char *make_text(size_t size) {
  static char words[4096][12];
  for (int word = 0; word < 4096; word++)
    for (int letter = 0, length = 2 + next_random() % 9; letter < length; letter++)
      words[word][letter] = 'a' + next_random() % (1 + next_random() % 26);
  unsigned char *text = malloc(size + 16);
  for (size_t used = 0; used < size;) {
    uint32_t among = 1u << next_random() % 13;
    for (const char *word = words[next_random() % among]; *word;)
      text[used++] = *word++;
    text[used++] = next_random() % 12 ? ' ' : '\n';
  }
  return text;
}

/* Interleaved channels of smooth shapes, with edges between tiles and a little grain. */
static inline unsigned char *make_picture(int width, int height, int channels) {
  unsigned char *picture = malloc((size_t)width * height * channels), *sample = picture;
  int phase = next_random() % 512;
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int channel = 0; channel < channels; channel++) {
        int tile = (x + y / 3) / 56 * 7 + (y + x / 5) / 40 * 13;
        int wave = (phase + (x * x + y * y) / 700 + (x + 2 * y) * (channel + 1) / 8) % 256;
        *sample++ = abs(wave - 128) + tile * (37 + 11 * channel) % 120 + next_random() % 6;
      }
  return picture;
}

/* Frame NUMBER, in 4:2:0 planes, of a camera that pans by fractions of a pixel over SCENE, which is a
   picture of three channels and twice the width and height. */
static inline void film(const unsigned char *scene, int width, int height, long number,
                        unsigned char *const planes[3], const int strides[3]) {
  int pan = labs(number % 100 - 50), left = 7 * pan / 4, part = 7 * pan % 4;
  for (int plane = 0; plane < 3; plane++)
    for (int y = 0, step = plane ? 2 : 1; y < height / step; y++) {
      const unsigned char *from = scene + ((y * step + pan) * 2 * width + left) * 3 + plane;
      unsigned char *row = planes[plane] + y * strides[plane];
      for (int x = 0; x < width / step; x++, from += 3 * step)
        row[x] = (from[0] * (4 - part) + from[3] * part) / 4;
    }
}

static unsigned char encoded[1 << 23];
static size_t encoded_size;

static inline void emit(const void *data, size_t size) {
  REQUIRE(size <= sizeof encoded - encoded_size);
  memcpy(encoded + encoded_size, data, size);
  encoded_size += size;
}

static inline void save_encoded(void) {
  FILE *file = fopen("encoded", "wb");
  REQUIRE(file && fwrite(encoded, 1, encoded_size, file) == encoded_size && fclose(file) == 0);
  absorb(encoded, encoded_size);
}

static inline void load_encoded(void) {
  FILE *file = fopen("encoded", "rb");
  REQUIRE(file);
  encoded_size = fread(encoded, 1, sizeof encoded, file);
  fclose(file);
}

/* The rest of `main` for a workload that decodes. */
static inline int run_decoder(void (*decode)(void), long decodings) {
  load_encoded();
  for (long round = rounds(decodings); round > 0; round--)
    decode();
  return finish();
}

/* The rest of `main` for a workload that encodes sound. */
static inline int run_encoder(void (*encode)(const int16_t *), long encodings, size_t frames) {
  int16_t *sound = make_sound(frames);
  for (long round = rounds(encodings); round > 0; round--)
    encode(sound);
  save_encoded();
  return finish();
}
