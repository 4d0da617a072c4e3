#include "workload.h"
#include <bzlib.h>

enum { SIZE = 1 << 20 };

int main(int argc, char **argv) {
  begin(argc, argv);
  char *text = (char *)make_text(SIZE);
  for (long round = rounds(4); round > 0; round--) {
    unsigned size = sizeof encoded, text_size = SIZE;
    REQUIRE(BZ2_bzBuffToBuffCompress((char *)encoded, &size, text, SIZE, 9, 0, 0) == BZ_OK);
    REQUIRE(BZ2_bzBuffToBuffDecompress(text, &text_size, (char *)encoded, size, 0, 0) == BZ_OK);
    absorb(encoded, size);
    absorb(text, text_size);
  }
  return finish();
}
