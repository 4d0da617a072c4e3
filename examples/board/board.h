/* What the example needs of its board. */
#include <stddef.h>

/* Sends bytes to the console. It has the form that `primrose_dump` takes. */
void board_write(const void *bytes, size_t count, void *context);
/* Ends the emulation. */
__attribute__((noreturn)) void board_stop(int status);

void primrose_dump(void (*write)(const void *bytes, size_t count, void *context), void *context);
