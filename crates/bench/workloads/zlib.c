#include "workload.h"
#include <zlib.h>

enum { SIZE = 1 << 20 };

int main(int argc, char **argv) {
  begin(argc, argv);
  unsigned char *text = make_text(SIZE);
  if (is("deflate")) {
    for (long round = rounds(10); round > 0; round--) {
      uLongf size = sizeof encoded;
      REQUIRE(compress2(encoded, &size, text, SIZE, 6) == Z_OK);
      encoded_size = size;
    }
    save_encoded();
  } else {
    load_encoded();
    for (long round = rounds(120); round > 0; round--) {
      uLongf size = SIZE;
      REQUIRE(uncompress(text, &size, encoded, encoded_size) == Z_OK);
    }
    absorb(text, SIZE);
  }
  return finish();
}
