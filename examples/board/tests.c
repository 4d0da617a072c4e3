/* Tests that miss some of the controller's paths. */
#include "board.h"

int heats(int degrees, int was_heating, int is_window_open);

int main(void) {
  const int passed = heats(15, 0, 0) && heats(20, 1, 0) && !heats(22, 1, 0) && !heats(15, 0, 1);
  primrose_dump(board_write, NULL);
  return !passed;
}
