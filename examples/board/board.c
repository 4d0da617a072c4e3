/* Start-up code and a console for QEMU's Cortex-M and RISC-V boards. It knows nothing of coverage. */
#include "board.h"

extern unsigned data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

#ifdef __arm__
/* Asks the debugger, or the emulator, to do something. */
static void semihost(unsigned number, const void *data) {
  register unsigned operation __asm__("r0") = number;
  register const void *argument __asm__("r1") = data;
  __asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}

void board_write(const void *bytes, size_t count, void *context) {
  (void)context;
  for (const char *next = bytes; count > 0; count--)
    semihost(3, next++);
}

void board_stop(int status) {
  const unsigned reason[] = {0x20026, status};
  for (;;)
    semihost(0x20, reason);
}
#else
void board_write(const void *bytes, size_t count, void *context) {
  (void)context;
  for (const char *next = bytes; count > 0; count--)
    *(volatile char *)0x10000000 = *next++;
}

void board_stop(int status) {
  for (;;)
    *(volatile unsigned *)0x100000 = status << 16 | 0x3333;
}
#endif

void reset(void) {
#ifdef __ARM_FP
  *(volatile unsigned *)0xe000ed88 |= 15 << 20;
#endif
  for (volatile unsigned *to = data_start, *from = data_image; to < data_end;)
    *to++ = *from++;
  for (volatile unsigned *to = bss_start; to < bss_end;)
    *to++ = 0;
  board_stop(main());
}

static void unexpected(void) { board_stop(99); }

#ifdef __arm__
#define HANDLER(name) void name(void) __attribute__((weak, alias("unexpected")))
HANDLER(on_fault);
HANDLER(on_supervisor_call);
HANDLER(on_pending_call);
HANDLER(on_tick);

__attribute__((section(".start"), used)) static const union {
  void (*handler)(void);
  unsigned *stack;
} vectors[] = {
    {.stack = stack_top}, {reset}, [3] = {on_fault}, [11] = {on_supervisor_call}, [14] = {on_pending_call}, {on_tick},
};
#else
void on_trap(void) __attribute__((weak, alias("unexpected")));

/* The second instruction is `csrw mtvec, t0`. */
__asm__(".pushsection .start,\"ax\"\nla t0,1f\n.insn i 0x73,1,x0,t0,0x305\nla sp,stack_top\nj reset\n"
        ".balign 4\n1:\nj on_trap\n.popsection");
#endif
