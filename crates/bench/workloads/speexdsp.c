#include "workload.h"
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <speex/speex_resampler.h>

enum { FRAME = 256, FRAMES = FRAME * 400 };

static void resample(const int16_t *sound) {
  static int16_t result[4 * FRAMES];
  SpeexResamplerState *resampler = speex_resampler_init(2, 44100, 48000, 7, NULL);
  spx_uint32_t taken = FRAMES, made = 2 * FRAMES;
  REQUIRE(speex_resampler_process_interleaved_int(resampler, sound, &taken, result, &made) == 0);
  absorb(result, made * 2 * sizeof *result);
  speex_resampler_destroy(resampler);
}

static void cancel_echo(const int16_t *sound) {
  SpeexEchoState *echo = speex_echo_state_init(FRAME, 16 * FRAME);
  SpeexPreprocessState *cleaner = speex_preprocess_state_init(FRAME, 16000);
  speex_preprocess_ctl(cleaner, SPEEX_PREPROCESS_SET_ECHO_STATE, echo);
  for (size_t at = 0; at + 2 * FRAME < 2 * FRAMES; at += FRAME) {
    int16_t result[FRAME];
    speex_echo_cancellation(echo, sound + at, sound + at + 100, result);
    speex_preprocess_run(cleaner, result);
    absorb(result, sizeof result);
  }
  speex_preprocess_state_destroy(cleaner);
  speex_echo_state_destroy(echo);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  int16_t *sound = make_sound(FRAMES);
  for (long round = rounds(20); round > 0; round--)
    (is("resample") ? resample : cancel_echo)(sound);
  return finish();
}
