#include "workload.h"
#include <theora/theoradec.h>
#include <theora/theoraenc.h>

enum { WIDTH = 352, HEIGHT = 288, FRAMES = 24, SCENE = 512, HEADERS = 3 };
static unsigned char scene[SCENE][SCENE];

static void keep(const ogg_packet *packet) {
  emit(&packet->bytes, sizeof packet->bytes);
  emit(packet->packet, packet->bytes);
}

static ogg_packet next_packet(size_t *at) {
  ogg_packet packet = {.b_o_s = *at == 0, .packet = encoded + *at + sizeof packet.bytes};
  memcpy(&packet.bytes, encoded + *at, sizeof packet.bytes);
  *at += sizeof packet.bytes + packet.bytes;
  return packet;
}

/* The camera pans over a grainy scene, and each plane moves at its own speed. */
static void encode(th_info *info, th_comment *comment) {
  info->frame_width = info->pic_width = WIDTH, info->frame_height = info->pic_height = HEIGHT;
  info->fps_numerator = 24, info->fps_denominator = 1, info->quality = 48;
  th_enc_ctx *codec = th_encode_alloc(info);
  ogg_packet packet;
  encoded_size = 0;
  while (th_encode_flushheader(codec, comment, &packet) > 0)
    keep(&packet);
  for (int frame = 0; frame < FRAMES; frame++) {
    th_ycbcr_buffer planes = {{WIDTH, HEIGHT, SCENE, &scene[frame][3 * frame]},
                              {WIDTH / 2, HEIGHT / 2, SCENE, &scene[100][frame]},
                              {WIDTH / 2, HEIGHT / 2, SCENE, &scene[200 + frame][0]}};
    REQUIRE(th_encode_ycbcr_in(codec, planes) == 0 && th_encode_packetout(codec, 0, &packet) > 0);
    keep(&packet);
  }
  th_encode_free(codec);
}

static void decode(th_info *info, th_comment *comment) {
  th_setup_info *setup = NULL;
  size_t at = 0;
  for (int header = 0; header < HEADERS; header++) {
    ogg_packet packet = next_packet(&at);
    REQUIRE(th_decode_headerin(info, comment, &setup, &packet) > 0);
  }
  th_dec_ctx *codec = th_decode_alloc(info, setup);
  while (at < encoded_size) {
    ogg_packet packet = next_packet(&at);
    th_ycbcr_buffer planes;
    REQUIRE(th_decode_packetin(codec, &packet, NULL) >= 0 && th_decode_ycbcr_out(codec, planes) == 0);
    absorb(planes[0].data, WIDTH);
  }
  th_decode_free(codec);
  th_setup_free(setup);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  memset(scene, 128, sizeof scene);
  for (int y = 1; y < SCENE; y++)
    for (int x = 1; x < SCENE; x++)
      scene[y][x] = (scene[y - 1][x] + scene[y][x - 1]) * 63 / 128 + next_random() % 24 - 9;
  if (is("decode"))
    load_encoded();
  for (long round = rounds(is("encode") ? 6 : 40); round > 0; round--) {
    th_info info;
    th_comment comment;
    th_info_init(&info);
    th_comment_init(&comment);
    (is("encode") ? encode : decode)(&info, &comment);
    th_comment_clear(&comment);
  }
  if (is("encode"))
    save_encoded();
  return finish();
}
