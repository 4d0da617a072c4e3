#include "workload.h"
#include <libyuv.h>

enum { WIDTH = 960, HEIGHT = 540, AREA = WIDTH * HEIGHT };
static uint8_t y[AREA], u[AREA / 4], v[AREA / 4], output[AREA * 4];

static void scale(int width, int height, enum FilterMode filter) {
  uint8_t *small_u = output + width * height, *small_v = small_u + width * height / 4;
  REQUIRE(I420Scale(y, WIDTH, u, WIDTH / 2, v, WIDTH / 2, WIDTH, HEIGHT, output, width, small_u, width / 2,
                    small_v, width / 2, width, height, filter) == 0);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  uint8_t *picture = make_picture(WIDTH, HEIGHT, 4);
  REQUIRE(ARGBToI420(picture, WIDTH * 4, y, WIDTH, u, WIDTH / 2, v, WIDTH / 2, WIDTH, HEIGHT) == 0);
  if (is("convert")) {
    for (long round = rounds(100); round > 0; round--) {
      REQUIRE(ARGBToI420(picture, WIDTH * 4, y, WIDTH, u, WIDTH / 2, v, WIDTH / 2, WIDTH, HEIGHT) == 0);
      REQUIRE(I420ToARGB(y, WIDTH, u, WIDTH / 2, v, WIDTH / 2, output, WIDTH * 4, WIDTH, HEIGHT) == 0);
    }
    absorb(output, sizeof output);
  } else {
    /* The smaller layers of a video call, and a larger one for the screen. */
    static const int sizes[][2] = {{480, 270}, {320, 180}, {640, 360}, {1280, 720}};
    for (int size = 0; size < 4; size++) {
      for (long round = rounds(100); round > 0; round--)
        scale(sizes[size][0], sizes[size][1], kFilterBox);
      absorb(output, sizeof output);
    }
  }
  return finish();
}
