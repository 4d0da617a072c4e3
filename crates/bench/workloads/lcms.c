#include "workload.h"
#include <lcms2.h>

enum { WIDTH = 640, HEIGHT = 480 };
static unsigned char converted[WIDTH * HEIGHT * 3];

/* From sRGB to a wide-gamut display, and to Lab. */
int main(int argc, char **argv) {
  begin(argc, argv);
  unsigned char *picture = make_picture(WIDTH, HEIGHT, 3);
  cmsToneCurve *gamma = cmsBuildGamma(NULL, 2.2);
  cmsCIExyYTRIPLE primaries = {{0.68, 0.32, 1}, {0.265, 0.69, 1}, {0.15, 0.06, 1}};
  cmsHPROFILE source = cmsCreate_sRGBProfile(), lab = cmsCreateLab4Profile(NULL);
  cmsHPROFILE display =
      cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1}, &primaries, (cmsToneCurve *[]){gamma, gamma, gamma});
  cmsHTRANSFORM transforms[] = {cmsCreateTransform(source, TYPE_RGB_8, display, TYPE_RGB_8, INTENT_PERCEPTUAL, 0),
                                cmsCreateTransform(source, TYPE_RGB_8, lab, TYPE_Lab_8, INTENT_PERCEPTUAL, 0)};
  for (int which = 0; which < 2; which++) {
    REQUIRE(transforms[which]);
    for (long round = rounds(40); round > 0; round--)
      cmsDoTransform(transforms[which], picture, converted, WIDTH * HEIGHT);
    absorb(converted, sizeof converted);
  }
  return finish();
}
