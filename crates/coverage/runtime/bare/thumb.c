/* The way in for the sites of `src/embed/thumb.rs`, which are these instructions:

     ldr result, [base, #offset]
     cbnz result, past the call       or a `tst` or `cmp` of result, and a conditional branch
     bl stub

   Any Thumb object may be the one whose runtime the linker keeps, so each has this. */

#ifdef __thumb__
/* What a function's stub pushes. */
struct saved {
  uptr registers[8];
  const u8 *resume;
};

__attribute__((used)) static void primrose_serve_site(struct saved *saved, const struct function *function) {
  /* Instructions are little-endian on every core. The return address is odd, and the call has four bytes. */
  const u8 *test = saved->resume - 1 - 4 - 2;
  if (test[1] >> 4 == 0xd)
    test -= 2;
  const u32 load = test[-2] | test[-1] << 8;
  uptr *result = &saved->registers[test[0] & 7];
  if (load >> 11 == 0xd) {
    *result = ENTRY(saved->registers[load >> 3 & 7] + 4 * (load >> 6 & 31), function);
  } else {
    /* A debugger has written a breakpoint over the load. */
    const struct context context = primrose_context(function);
    *result = *(uptr *)primrose_lost_frame(&context);
  }
}

/* To the compiler a site is no call, so the stack may not be aligned for one. */
HIDDEN __attribute__((naked)) void GLUE(void) {
  __asm__(".syntax unified\n"
          "mov r0,sp\nmov r1,lr\nsubs r1,#1\n"
          "mov r4,sp\nlsrs r2,r0,#3\nlsls r2,r2,#3\nmov sp,r2\n"
          "bl primrose_serve_site\n"
          "mov sp,r4\npop {r0-r7,pc}");
}
#endif
