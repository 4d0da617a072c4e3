/* A controller. */
enum { LOW = 18, HIGH = 21, OVERHEATED = 60 };

int heats(int degrees, int was_heating, int is_window_open) {
  if (degrees >= OVERHEATED || is_window_open)
    return 0;
  if (degrees < LOW)
    return 1;
  return was_heating && degrees < HIGH;
}
