// As in decisions.c.
#include <string>
#include <type_traits>
int sink;
struct Guard {
  ~Guard() { sink++; }
  explicit operator bool() const { return true; }
};
bool risky(int x) { if (x > 1) throw x; return x; }
template <typename A, typename B> bool both(A a, B b) { return a + b; }

//= [a +-, risky(1) +-, a +i]
bool twice(bool a) { return a && risky(1) && a; }
//= [a --, not b -+]
bool words(bool a, bool b) { return a and not b; }
//= [Guard() +-, a --, b +-]
void temporary(bool a, bool b) { if (Guard() && (a || b)) sink++; }
//= [a --, std::string("x").empty() -+, b -+]
void conditional_temporary(bool a, bool b) { if ((a && std::string("x").empty()) || b) sink++; }
//= [a --, b --, risky(x) -+]
void thrown(bool a, bool b, int x) { try { if ((a || b) && risky(x)) sink++; } catch (int) { sink--; } }
//= [both<int, long>(a, 0) +-, b +-]
bool arguments(int a, bool b) { return both<int, long>(a, 0) && b; }
//= [n > 1 --, b -+]
void initialised(bool b) { if (int n = sink + 100; n > 1 && b) sink++; }
//= [a -+]
void built(bool a) { static Guard guard; if (a) delete new Guard[2]; }
//= [a --, b -+]
template <typename T> bool generic(T a, T b) { return a && b; }
// GCC has negated these tests before they can be hidden, so they have its words.
//= [n > 0 -+] | Clang: [n < 1 +-]
int deduced(int n, int m) { auto x = n < 1 ? 3 : m + 1; return x; }
//= [a -+] | Clang: [!a +-]
int element(bool a, int m) { int v[] = {!a ? m + 1 : m * 3}; return v[0]; }
//= [n < 1 +-]
int declared(int n, int m) { int x = n < 1 ? 3 : m + 1; return x; }
//= [std::string{"x"}.size() --, [&] { return a; }() -+, b --]
bool braces(bool a, bool b) { return std::string{"x"}.size() && [&] { return a; }() && b; }
//= [a --] [b -+]
bool throws(bool a, bool b) { return a && (b ? true : throw 1); }
//= [a +-] [b +-]
bool passes(bool a, bool b) { return a && (b ? true : throw 1); }
//= [a +-] [b +-] [c +-]
bool refuses(bool a, bool b, bool c) { return (a && (b ? false : throw 1)) || c; }
//= [a -+, n == 2 ? throw 1 : n ? true : false --, c ++] [n == 2 -+] [n != 0 -+] | Clang: [a -+, n --, c ++] [n == 2 -+]
bool varies(bool a, int n, bool c) { return (a && (n == 2 ? throw 1 : n ? true : false)) || c; }
struct Base { virtual bool get() { return true; } };
//= [a --, b +-] [(a || b ? p : q)->get() +-, b +-]
bool dispatched(bool a, bool b, Base *p, Base *q) { return (a || b ? p : q)->get() && b; }

int main() {
  Base base;
  try { throws(true, false); } catch (int) {}
  passes(true, true), refuses(true, true, true), varies(true, 0, true), varies(false, 0, false);
  deduced(0, 0), element(false, 0), declared(0, 0), braces(false, true), dispatched(false, true, &base, &base);
  twice(true), words(true, true), temporary(false, true), conditional_temporary(true, false);
  thrown(true, false, 2), thrown(false, true, 0), arguments(1, true), initialised(false), built(false), generic(1, 0);
}
