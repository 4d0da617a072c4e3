/* Lets a plain C program run on a board: it gets a standard output, and a covered one dumps when `main` returns. */
#include <stdio.h>

#include "board.h"

#define UNCOVERED __attribute__((no_profile_instrument_function))

void primrose_dump(void (*)(const void *, size_t, void *), void *) __attribute__((weak));
int __real_main(void);

UNCOVERED static int put(char byte, FILE *file) { return board_write(&byte, 1, file), byte; }

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console, *const stderr = &console;

UNCOVERED void abort(void) { board_stop(98); }

UNCOVERED int __wrap_main(int count, char **words) {
  (void)count, (void)words;
  const int status = ((int (*)(int, char **))(void (*)(void))__real_main)(1, NULL);
  if (primrose_dump)
    primrose_dump(board_write, NULL);
  return status;
}
