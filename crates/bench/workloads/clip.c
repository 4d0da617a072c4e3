/* Writes raw 4:2:0 frames, for an outside encoder to make a decoder's input from. */
#include "workload.h"

enum { WIDTH = 352, HEIGHT = 288, AREA = WIDTH * HEIGHT };
static unsigned char frame[AREA * 3 / 2];

int main(int argc, char **argv) {
  begin(argc, argv);
  unsigned char *scene = make_picture(2 * WIDTH, 2 * HEIGHT, 3);
  unsigned char *planes[] = {frame, frame + AREA, frame + AREA * 5 / 4};
  for (long number = 0; number < rounds(20); number++) {
    film(scene, WIDTH, HEIGHT, number, planes, (int[]){WIDTH, WIDTH / 2, WIDTH / 2});
    REQUIRE(fwrite(frame, sizeof frame, 1, stdout) == 1);
  }
  return 0;
}
