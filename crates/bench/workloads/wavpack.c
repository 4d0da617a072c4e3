#include "workload.h"
#include <wavpack.h>

enum { FRAMES = 44100 * 4 };
static int32_t samples[2 * FRAMES];

static int write_block(void *unused, void *data, int32_t size) {
  (void)unused;
  emit(data, size);
  return 1;
}

static void encode(void) {
  WavpackConfig config = {.bits_per_sample = 16, .bytes_per_sample = 2, .num_channels = 2};
  config.channel_mask = 3, config.sample_rate = 44100, config.flags = CONFIG_HIGH_FLAG;
  encoded_size = 0;
  WavpackContext *codec = WavpackOpenFileOutput(write_block, encoded, NULL);
  REQUIRE(WavpackSetConfiguration64(codec, &config, FRAMES, NULL) && WavpackPackInit(codec));
  REQUIRE(WavpackPackSamples(codec, samples, FRAMES) && WavpackFlushSamples(codec));
  WavpackCloseFile(codec);
}

static void decode(void) {
  char error[100];
  WavpackContext *codec = WavpackOpenFileInput("encoded", error, 0, 0);
  REQUIRE(codec && WavpackUnpackSamples(codec, samples, FRAMES) == FRAMES && !WavpackGetNumErrors(codec));
  WavpackCloseFile(codec);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (is("encode")) {
    int16_t *sound = make_sound(FRAMES);
    for (int sample = 0; sample < 2 * FRAMES; sample++)
      samples[sample] = sound[sample];
    for (long round = rounds(40); round > 0; round--)
      encode();
    save_encoded();
  } else {
    for (long round = rounds(50); round > 0; round--)
      decode();
    absorb(samples, sizeof samples);
  }
  return finish();
}
