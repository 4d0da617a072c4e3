// Each condition has a sign for true and one for false: + covered, - missing, i infeasible, x excluded.
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
int sink;
void die(void) __attribute__((noreturn));
void die(void) { abort(); }
int id(int x) { return x; }
int quit(void) { exit(0); }
jmp_buf back;
int jump(int does) { if (does) longjmp(back, 1); return 0; }
#define TRY(call) if (!setjmp(back)) call
#define NOTHING(x)
#define DEBUG 1
#define DIGIT(c) ((c) >= '0' && \
                  (c) <= '9')
#define CHECK(test) do { if (!(test)) sink++; } while (0)
#define LIKELY(test) __builtin_expect((test) != 0, 1)
#define ODD(x) ((x) & 1)

//= [a --, b -+]
void joined(int a, int b) { if (a && b) sink++; }
//= [a +-] [b -+]
void nested(int a, int b) { if (a) if (b) sink++; }
//= [a --, b -+]
void negated(int a, int b) { if (!(a && b)) sink++; }
//= [!a -+]
void single(int a) { if (!a) sink++; }
//= [n < 3 +-]
int swapped(int n, int m) { return n < 3 ? 0 : m; }
//= [a +-]
int flag(int a) { return a ? 0 : 1; }
//= [a --, b +-]
int stored(int a, int b) { int either = a || b; return either; }
//= [a --, id(b || c) -+] [b -+, c -+]
int argument(int a, int b, int c) { return a && id(b || c); }
//= [a +-, b --, c +-]
int comma(int a, int b, int c) { return a && (sink++, b || c); }
//= [a +-, b --, c +-] | Clang: [a +-, { sink++; b || c; } +-] [b --, c +-]
int braced(int a, int b, int c) { return a && ({ sink++; b || c; }); }
//= [a --, b --, c -+]
void hinted(int a, int b, int c) { if (a && __builtin_expect(b && c, 1)) sink++; }
//= [a +-, b +-, c != 0 +-, d != 0 --] | Clang: [a +-, b ? c != 0 : d != 0 +-] [b +-]
int chosen(int a, int b, int c, int d) { return a && (b ? c != 0 : d != 0); }
//= [b +-] [b ? c : d -+] | Clang: [b +-, c -+, d --] | Clang: [b +-] [((b != 0) ? c : d) != 0 -+]
void choice(int b, int c, int d) { if (b ? c : d) sink++; }
//= [(c) >= '0' (in DIGIT) --, (c) <= '9' (in DIGIT) -+, c == '_' -+] | Clang: [c >= 48 --, c <= 57 -+, c == '_' -+]
int in_macro(int c) { return DIGIT(c) || c == '_'; }
//= [a --, b -+] | Clang: [a --, b -+] | Clang: [a != 0 --, b != 0 -+]
void in_argument(int a, int b) { CHECK(a && b); }
//= [a && DEBUG --, b -+] | Clang: [a --, b -+]
void constant(int a, int b) { if (a && DEBUG && b) sink++; }
//= [a +-]
void fatal(int a) { (void)(a || (die(), 0)); sink++; }
//= [i < n ++, i != 5 +-] [ODD(n) ++] | Clang: [i < n ++, i != 5 +-] [(n & 1) != 0 ++]
void loops(int n) { for (int i = 0; i < n && i != 5; i++) sink++; while (ODD(n)) n--; }
//= [a ++, b -+, i ++] [i++ < 1 ++]
void rounds(int a, int b) { int i = 0; do { if ((a || b) && i) sink++; } while (i++ < 1); }
//= [n > 9 +-, n > 5 +i]
int coupled(int n) { return n > 9 && n > 5; }
//= [n < 0 -+] [n < -5 i+] [a ii, b ii]
void dead(int n, int a, int b) { if (n < 0) return; if (n < -5) if (a && b) sink++; }
//= [a x-, b x+]
void excluded(int a, int b) {
  if (a && b)
    sink++; // GCOVR_EXCL_BR_SOURCE
}
//= [n > 1 +-, n < 9 +-, id(m) --]
void checked(int n, int m) { if (LIKELY(n > 1 && n < 9) || id(m)) sink++; }
//= [id(a) +-, b > 0 +-, c > 0 --]
void negated_hint(int a, int b, int c) { if (!(id(a) && __builtin_expect(!!(b > 0 || c > 0), 1))) sink++; }
//= [a --, (double)b > 0.5 +-, c --]
void canonical(int a, bool b, int c) { if (!(a || (double)b > 0.5 || c)) sink++; }
struct bits { unsigned set : 1; } clear;
//= [p->set == 0 --, id(b) -+]
void bit_field(struct bits *p, int b) { if (p->set == 0 && id(b)) sink++; }
//= [a --, b -+] [a +-] [a +-, b --, !sink +-]
void repeated(int a, int b) { int v[3] = {0}; sink = 0; v[a && b] += 2; v[a ? 1 : 2]++; v[(a || b) && !sink] |= 1; }
//= [a --, b +-, c +-] | Clang: [a --, b +-, c +-] | Clang: [a -+] [b +-] [… != 0 +-, c +-]
void converted(int a, int b, int c) { if ((a ? (sink++, 1) : b ? (sink--, 1) : 0) && c) sink++; }
//= [a --, b -+]
void after_comma(int a, int b) { while (sink++, a && b) break; }
//= [a -+, b -+, again(n - 1, 0, 0) -+] [n < 0 -+]
int again(int n, int a, int b) { return ((a || b) && again(n - 1, 0, 0)) + (n < 0 ? n : 0); }
//= [a -+]
void jumped(int a, int b) { if (a && (jump(b), 1)) sink++; }
//= [a +-]
void stayed(int a, int b) { (void)(a && (jump(b), 1)); }
//= [a --, b +-]
void shared_tail(int a, int b, int c) { if ((a || b) && (jump(c), 1)) sink++; }
//= [a --, b --] | Clang: [a --, b --] | Clang: [a --, ((b != 0) ? 1 : 0) != 0 --] [b +-]
void in_arm(int a, int b) { if (a && (b ? (jump(b), 1) : 0)) sink++; }
//= [a -+] [b +-]
int returned(int a, int b) { return a && (({ sink++; if (b) return 2; }), 1); }
//= [a +-] [b +-]
void broken(int a, int b) { do { if (a || (({ sink++; if (b) break; }), 0)) sink++; } while (0); }
//= [id(a) --, b -+]
void empty(int a, int b) { if (id(a) && b) ; }
//= [a +-, id(b) +-, c +-]
void empty_macro(int a, int b, int c) { if (a && id(b) && c) NOTHING(a); else do {} while (0); }
//= [a --, b -+]
void repeated_hint(int a, int b) { int v[2] = {0}; v[__builtin_expect(!!(a && b), 1)] += 2; }
//= [a --, sink++, b > 0 -+]
void hinted_comma(int a, int b) { if (__builtin_expect(!!(a && (sink++, b > 0)), 1)) sink++; }
//= [a --, { sink++; b > 0; } --, c > 0 -+] | Clang: [a --, b > 0 --, c > 0 -+]
void hinted_block(int a, int b, int c) { if (__builtin_expect(!!(a && ({ sink++; b > 0; }) && c > 0), 1)) sink++; }
//= [a --, b --, quit() --]
int leaves(int a, int b) { return (a || b) && quit(); }

int main(void) {
  joined(1, 0), nested(1, 0), negated(1, 0), single(1), swapped(1, 1), flag(1), stored(0, 1), argument(1, 0, 0);
  comma(1, 0, 1), braced(1, 0, 1), hinted(1, 1, 0), chosen(1, 1, 1, 0), choice(1, 0, 0), in_macro('a');
  in_argument(1, 0), constant(1, 0), fatal(1), loops(3), rounds(1, 0), rounds(0, 0), coupled(10), dead(1, 0, 0);
  excluded(1, 0), checked(5, 0), negated_hint(1, 1, 0), canonical(0, 1, 1), repeated(1, 0), converted(0, 1, 1);
  bit_field(&clear, 0), after_comma(1, 0), again(1, 1, 0);
  TRY(jumped(1, 1));
  TRY(shared_tail(1, 0, 1));
  TRY(in_arm(1, 1));
  jumped(0, 0), stayed(1, 0), shared_tail(0, 1, 0), returned(1, 1), returned(0, 0), broken(0, 1), broken(1, 0);
  empty(1, 0), empty_macro(1, 1, 1), repeated_hint(1, 0), hinted_comma(1, 0), hinted_block(1, 1, 0), leaves(1, 0);
}
