/* A core with no atomic instructions holds interrupts off for one load, one comparison and one store. On any other
   architecture that lacks them, the platform's own library must have GCC's `__atomic_compare_exchange_4`. */

#ifndef SWAP_IF
#define BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define LOAD(place) ({ __auto_type loaded = *(volatile __typeof__(*(place)) *)(place); BARRIER(); loaded; })
#define STORE(place, value) ({ BARRIER(); *(volatile __typeof__(*(place)) *)(place) = (value); })
#define SWAP_IF(place, expected, value) primrose_swap_if(place, expected, (uptr)(value))

__attribute__((noipa)) static int primrose_swap_if(void *place, void *expected, uptr value) {
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define EXCHANGE ".syntax unified\nmrs %1,primask\ncpsid i\nldr %0,[%2]\ncmp %0,%3\nbne 1f\nstr %4,[%2]\n1:\nmsr primask,%1"
#define REGISTER "l"
#elif defined(__riscv)
/* These are `csrrci` and `csrw` of `mstatus`, which an assembler refuses by name unless -march has Zicsr. */
#if __riscv_xlen == 32
#define WORD "w"
#else
#define WORD "d"
#endif
#define EXCHANGE \
  ".insn i 0x73,7,%1,x8,0x300\nl" WORD " %0,(%2)\nbne %0,%3,1f\ns" WORD " %4,(%2)\n1:\n.insn i 0x73,1,x0,%1,0x300"
#define REGISTER "r"
#endif
#ifdef EXCHANGE
  uptr seen, status, wanted = *(uptr *)expected;
  __asm__ volatile(EXCHANGE
                   : "=&" REGISTER(seen), "=&" REGISTER(status)
                   : REGISTER(place), REGISTER(wanted), REGISTER(value)
                   : "cc", "memory");
  *(uptr *)expected = seen;
  return seen == wanted;
#else
  return __atomic_compare_exchange_n((uptr *)place, (uptr *)expected, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
#endif
}
#endif
