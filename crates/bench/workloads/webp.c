#include "workload.h"
#include <webp/decode.h>
#include <webp/encode.h>

enum { WIDTH = 640, HEIGHT = 480 };
static unsigned char decoded[WIDTH * HEIGHT * 4];

int main(int argc, char **argv) {
  begin(argc, argv);
  if (is("decode")) {
    load_encoded();
    for (long round = rounds(70); round > 0; round--)
      REQUIRE(WebPDecodeRGBAInto(encoded, encoded_size, decoded, sizeof decoded, WIDTH * 4));
    absorb(decoded, sizeof decoded);
    return finish();
  }
  unsigned char *picture = make_picture(WIDTH, HEIGHT, 3), *bytes;
  for (long round = rounds(is("encode") ? 6 : 2); round > 0; round--) {
    size_t size = is("encode") ? WebPEncodeRGB(picture, WIDTH, HEIGHT, WIDTH * 3, 80, &bytes)
                               : WebPEncodeLosslessRGB(picture, WIDTH, HEIGHT, WIDTH * 3, &bytes);
    REQUIRE(size > 0);
    encoded_size = 0;
    emit(bytes, size);
    WebPFree(bytes);
  }
  save_encoded();
  return finish();
}
