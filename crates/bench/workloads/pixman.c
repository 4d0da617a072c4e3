#include "workload.h"
#include <pixman.h>

enum { WIDTH = 640, HEIGHT = 480 };

/* A picture whose colours are multiplied by its alpha, as pixman expects. */
static pixman_image_t *layer(void) {
  unsigned char *bytes = make_picture(WIDTH, HEIGHT, 4);
  for (int byte = 0; byte < WIDTH * HEIGHT * 4; byte++)
    if (byte % 4 != 3)
      bytes[byte] = bytes[byte] * bytes[byte | 3] / 255;
  return pixman_image_create_bits(PIXMAN_a8r8g8b8, WIDTH, HEIGHT, (uint32_t *)bytes, WIDTH * 4);
}

static void draw(pixman_op_t op, pixman_image_t *source, pixman_image_t *mask, pixman_image_t *canvas) {
  pixman_image_composite32(op, source, mask, canvas, 0, 0, 0, 0, 0, 0, WIDTH, HEIGHT);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  pixman_image_t *back = layer(), *front = layer(), *canvas = layer();
  pixman_image_t *mask =
      pixman_image_create_bits(PIXMAN_a8, WIDTH, HEIGHT, (uint32_t *)make_picture(WIDTH, HEIGHT, 1), WIDTH);
  pixman_image_t *ink = pixman_image_create_solid_fill(&(pixman_color_t){0x2000, 0x4000, 0x8000, 0xc000});
  if (is("composite")) {
    for (long round = rounds(36); round > 0; round--) {
      draw(PIXMAN_OP_SRC, back, NULL, canvas);
      draw(PIXMAN_OP_OVER, front, NULL, canvas);
      draw(PIXMAN_OP_OVER, ink, mask, canvas);
      draw(PIXMAN_OP_OVER, back, mask, canvas);
      draw(PIXMAN_OP_ATOP, front, NULL, canvas);
      draw(PIXMAN_OP_MULTIPLY, back, NULL, canvas);
    }
  } else {
    pixman_transform_t zoom;
    pixman_transform_init_scale(&zoom, pixman_double_to_fixed(0.7), pixman_double_to_fixed(0.7));
    REQUIRE(pixman_image_set_transform(front, &zoom));
    REQUIRE(pixman_image_set_filter(front, PIXMAN_FILTER_BILINEAR, NULL, 0));
    pixman_image_set_repeat(front, PIXMAN_REPEAT_PAD);
    for (long round = rounds(80); round > 0; round--) {
      draw(PIXMAN_OP_SRC, back, NULL, canvas);
      draw(PIXMAN_OP_OVER, front, NULL, canvas);
    }
  }
  absorb(pixman_image_get_data(canvas), WIDTH * HEIGHT * 4);
  return finish();
}
