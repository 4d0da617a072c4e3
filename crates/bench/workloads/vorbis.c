#include "workload.h"
#include <vorbis/vorbisenc.h>

enum { CHUNK = 1024, FRAMES = CHUNK * 200 };

static void emit_packet(ogg_packet packet) {
  emit(&packet.bytes, sizeof packet.bytes);
  emit(packet.packet, packet.bytes);
}

static void encode(const int16_t *sound) {
  vorbis_info info;
  vorbis_comment comment;
  vorbis_dsp_state state;
  vorbis_block block;
  ogg_packet packets[3];
  vorbis_info_init(&info);
  vorbis_comment_init(&comment);
  REQUIRE(vorbis_encode_init_vbr(&info, 2, 44100, 0.5f) == 0 && vorbis_analysis_init(&state, &info) == 0);
  vorbis_block_init(&state, &block);
  vorbis_analysis_headerout(&state, &comment, packets, packets + 1, packets + 2);
  encoded_size = 0;
  for (int i = 0; i < 3; i++)
    emit_packet(packets[i]);
  for (size_t at = 0; at < FRAMES; at += CHUNK) {
    float **channels = vorbis_analysis_buffer(&state, CHUNK);
    for (int i = 0; i < 2 * CHUNK; i++)
      channels[i % 2][i / 2] = sound[2 * at + i] / 32768.0f;
    vorbis_analysis_wrote(&state, CHUNK);
    while (vorbis_analysis_blockout(&state, &block) == 1) {
      vorbis_analysis(&block, packets);
      emit_packet(packets[0]);
    }
  }
  vorbis_block_clear(&block);
  vorbis_dsp_clear(&state);
  vorbis_info_clear(&info);
}

static void decode(void) {
  vorbis_info info;
  vorbis_comment comment;
  vorbis_dsp_state state;
  vorbis_block block;
  ogg_packet packet = {.b_o_s = 1, .granulepos = -1};
  vorbis_info_init(&info);
  vorbis_comment_init(&comment);
  for (size_t position = 0; position < encoded_size; packet.packetno++, packet.b_o_s = 0) {
    memcpy(&packet.bytes, encoded + position, sizeof packet.bytes);
    packet.packet = encoded + position + sizeof packet.bytes;
    position += sizeof packet.bytes + packet.bytes;
    if (packet.packetno < 3) {
      REQUIRE(vorbis_synthesis_headerin(&info, &comment, &packet) == 0);
      REQUIRE(packet.packetno < 2 || (!vorbis_synthesis_init(&state, &info) && !vorbis_block_init(&state, &block)));
      continue;
    }
    REQUIRE(vorbis_synthesis(&block, &packet) == 0 && vorbis_synthesis_blockin(&state, &block) == 0);
    float **channels;
    int count = vorbis_synthesis_pcmout(&state, &channels);
    for (int channel = 0; count > 0 && channel < 2; channel++)
      absorb(channels[channel], count * sizeof **channels);
    vorbis_synthesis_read(&state, count);
  }
  vorbis_block_clear(&block);
  vorbis_dsp_clear(&state);
  vorbis_info_clear(&info);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  return is("encode") ? run_encoder(encode, 10, FRAMES) : run_decoder(decode, 60);
}
