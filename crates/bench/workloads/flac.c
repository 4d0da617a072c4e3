#include "workload.h"
#include <FLAC/stream_decoder.h>
#include <FLAC/stream_encoder.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { FRAMES = 1 << 18 };
static size_t position;

static FLAC__StreamEncoderWriteStatus put(const FLAC__StreamEncoder *encoder, const FLAC__byte bytes[],
                                          size_t size, uint32_t samples, uint32_t frame, void *data) {
  emit(bytes, size);
  return FLAC__STREAM_ENCODER_WRITE_STATUS_OK;
}

static FLAC__StreamDecoderReadStatus get(const FLAC__StreamDecoder *decoder, FLAC__byte bytes[], size_t *size,
                                         void *data) {
  if (*size > encoded_size - position)
    *size = encoded_size - position;
  memcpy(bytes, encoded + position, *size);
  position += *size;
  return *size ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderWriteStatus play(const FLAC__StreamDecoder *decoder, const FLAC__Frame *frame,
                                           const FLAC__int32 *const channels[], void *data) {
  for (int channel = 0; channel < 2; channel++)
    absorb(channels[channel], frame->header.blocksize * sizeof **channels);
  return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void fail(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status, void *data) {
  REQUIRE(!"a stream without errors");
}

static void encode(const FLAC__int32 *sound) {
  FLAC__StreamEncoder *encoder = FLAC__stream_encoder_new();
  FLAC__stream_encoder_set_compression_level(encoder, 8);
  encoded_size = 0;
  REQUIRE(FLAC__stream_encoder_init_stream(encoder, put, NULL, NULL, NULL, NULL) == 0);
  REQUIRE(FLAC__stream_encoder_process_interleaved(encoder, sound, FRAMES));
  REQUIRE(FLAC__stream_encoder_finish(encoder));
  FLAC__stream_encoder_delete(encoder);
}

static void decode(void) {
  FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
  position = 0;
  REQUIRE(FLAC__stream_decoder_init_stream(decoder, get, NULL, NULL, NULL, NULL, play, NULL, fail, NULL) == 0);
  REQUIRE(FLAC__stream_decoder_process_until_end_of_stream(decoder));
  FLAC__stream_decoder_delete(decoder);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (is("decode"))
    return run_decoder(decode, 120);
  static FLAC__int32 wide[2 * FRAMES];
  int16_t *sound = make_sound(FRAMES);
  for (size_t i = 0; i < 2 * FRAMES; i++)
    wide[i] = sound[i];
  for (long round = rounds(16); round > 0; round--)
    encode(wide);
  save_encoded();
  return finish();
}
