/* Each function has a loop that would earn a clone, and a reason not to have one. */
#define LOOP for (int i = 0; i < count; i++) data[i] = data[i] * data[i] + 3

int data[999], count;
typedef float Wide __attribute__((vector_size(32)));
struct Wrapped { Wide inside; };
void takes_wide(struct Wrapped);

void control(void) { LOOP; }
__attribute__((noinline, noclone)) void apart(void) { LOOP; }
__attribute__((naked)) void bare(void) { __asm__("ret"); }
__attribute__((interrupt, target("general-regs-only"))) void handler(void *frame) { (void)frame; LOOP; }
static void (*resolver(void))(void) { LOOP; return control; }
void chosen(void) __attribute__((ifunc("resolver")));
float wide_argument(Wide lanes) { LOOP; return lanes[1]; }
void wide_call(struct Wrapped *from) { LOOP; takes_wide(*from); }
void labelled(void) { LOOP; __asm__ volatile("just_once: nop"); }
void tabled(void) { LOOP; __asm__ volatile(".pushsection .rodata; .byte 1; .popsection"); }
void numbered(void) { LOOP; __asm__ volatile("jmp 1f\n1: jmp .Lnext%=\n.Lnext%=:" :); }
void threaded(void **at) { here: LOOP; *at = &&here; }
__attribute__((noclone)) void unique(void) { LOOP; }
__attribute__((noinline, noclone)) void once(void) { LOOP; __asm__ volatile("nop"); }
__attribute__((target("sse4.1"))) void targeted(void) { LOOP; }
__attribute__((section(".boot"))) void placed(void) { LOOP; }
__attribute__((patchable_function_entry(5))) void patched(void) { LOOP; }
__attribute__((cold)) void rare(void) { LOOP; }
void brief(float *restrict to, const float *from, unsigned n) { for (unsigned i = 0; i < n % 8; i++) to[i] *= from[i]; }
#ifndef __clang__
void forwards(void) { LOOP; __builtin_apply(control, __builtin_apply_args(), 0); }
#endif
