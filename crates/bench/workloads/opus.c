#include "workload.h"
#include <opus.h>

enum { FRAME = 960, PACKETS = 200 };

static void encode(const int16_t *sound) {
  OpusEncoder *encoder = opus_encoder_create(48000, 2, OPUS_APPLICATION_AUDIO, NULL);
  opus_encoder_ctl(encoder, OPUS_SET_BITRATE(128000));
  opus_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(10));
  encoded_size = 0;
  for (int number = 0; number < PACKETS; number++) {
    unsigned char packet[1500];
    int size = opus_encode(encoder, sound + 2 * FRAME * number, FRAME, packet, sizeof packet);
    REQUIRE(size > 0);
    emit(&size, sizeof size);
    emit(packet, size);
  }
  opus_encoder_destroy(encoder);
}

static void decode(void) {
  OpusDecoder *decoder = opus_decoder_create(48000, 2, NULL);
  int size;
  for (size_t position = 0; position < encoded_size; position += sizeof size + size) {
    int16_t sound[2 * FRAME];
    memcpy(&size, encoded + position, sizeof size);
    REQUIRE(opus_decode(decoder, encoded + position + sizeof size, size, sound, FRAME, 0) == FRAME);
    absorb(sound, sizeof sound);
  }
  opus_decoder_destroy(decoder);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  return is("encode") ? run_encoder(encode, 12, FRAME * PACKETS) : run_decoder(decode, 36);
}
