// As `escapes.c`, by the ways that C++ adds.
#include <functional>
#include <new>
#include <string>
#include <vector>

static int hits, state;

static int thrower(int n) { state = 1; if (n) throw n; return 0; }
static void caught() { int n = 5; state = 0; try { n = thrower(1); } catch (int) { if (n == 5) if (state) hits++; } }

struct Guard { int &flag; ~Guard() { flag = 1; } };
static void unwound() { int flag = 0; try { Guard guard{flag}; thrower(1); } catch (...) { if (flag) hits++; } }

struct Known { int n; static Known *last; Known() : n(0) { last = this; } Known(const Known &) = delete; };
Known *Known::last;
static Known make() { return Known(); }
static void returned() { Known known = make(); known.n = 0; Known::last->n = 1; if (known.n) hits++; }

struct Base { virtual int which() { return 0; } };
struct Derived : Base { int which() override { return 1; } };
static void dispatched(Base *base) { if (base->which()) hits++; }

static void captured() { int n = 0; std::function<void()> set = [&] { n = 1; }; set(); if (n) hits++; }
static void library() { state = 0; std::vector<int> v{1}; std::function<void()>([] { state = 1; })(); if (state) if (v.size()) hits++; }
static void replaced() { int n = 0; new (&n) int(1); if (n) hits++; }

struct Lazy { mutable int n; };
static const Lazy lazy = {0};
static void is_mutable() { lazy.n = 1; if (lazy.n) hits++; }

static const int computed[2] = {0, int(std::string("a").size())};
static void initialised(int i) { if (computed[i]) hits++; }

enum Two { zero, one };
static void shadowed() { static int n; { static int n; n = 1; } if (!n) hits++; }
static void enumerated(Two two) { switch (two) { case zero: break; default: hits++; } }

int main() {
  Derived derived;
  caught(), unwound(), returned(), dispatched(&derived), captured(), library(), replaced(), is_mutable(), initialised(1);
  shadowed(), enumerated(one);
  return hits != 11;
}
