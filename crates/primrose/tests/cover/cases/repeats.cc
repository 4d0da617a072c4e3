// GCC evaluates these operands more than once. Each has the one decision of the source.
// expect compound(int): 1/2
// expect indexed(int, int): 2/3
// expect called(bool, Left*, Left*): 2/2
// expect by_reference(int, Left&, Left&): 1/2
// expect deduced(bool, Left*, Left*): 1/2
// expect to_base(int, Both*, Both*): 1/2
// expect to_derived(bool, Right*, Right*): 1/2
// expect virtual_base(bool, Shared*, Shared*): 2/2
// expect nested(int, int, Shared*, Shared*): 1/3
// expect freed(int, int*, int*): 1/2
// expect member(int Right::*): 1/1
// expect twice(bool, Left*, Left*): 1/4
// expect guarded(int, int, Left*, Left*): 1/5
// expect int each<int, int>(int, int): 1/4
// expect summed(int): 1/2
// expect converted(int, bool): 1/2
// expect classified(int, double, double): 1/2
// expect status(int, int): 2/3
struct Left { virtual int get() { return 1; } int left = 0; };
struct Right { int right = 0; };
struct Both : Left, Right {};
struct Shared : virtual Left {};
int counts[2];
double sum;
void compound(int x) { counts[x ? 1 : 0] += 2; }
void indexed(int x, int y) { counts[x && y] += 2; }
int called(bool x, Left *a, Left *b) { return (x ? a : b)->get(); }
int by_reference(int x, Left &a, Left &b) { return (x ? a : b).get(); }
int deduced(bool x, Left *a, Left *b) { auto got = (x ? a : b)->get(); return got; }
Right *to_base(int x, Both *a, Both *b) { return x ? a : b; }
Both *to_derived(bool x, Right *a, Right *b) { return static_cast<Both *>(x ? a : b); }
Left *virtual_base(bool x, Shared *a, Shared *b) { return x ? a : b; }
int nested(int x, int y, Shared *a, Shared *b) { return (x ? (y ? a : b) : b)->get(); }
void freed(int x, int *a, int *b) { delete[] (x ? a : b); }
int Both::*member(int Right::*own) { return own; }
int twice(bool x, Left *a, Left *b) { return (x ? a : b)->get() + (x ? b : a)->get(); }
bool guarded(int x, int y, Left *a, Left *b) { return x && (y ? a : b)->get(); }
template <typename... T> int each(T... x) { return ((x ? 1 : 2) + ...); }
void summed(int x) { sum += x > 2 ? 1 : 0; }
double converted(int x, bool b) { return x ? b : true; }
int classified(int x, double a, double b) { return __builtin_fpclassify(0, 1, 2, 3, 4, x ? a : b); }
int status(int x, int y) { auto failed = x && y ? 0 : 1; return failed; }
int main() {
  Both both;
  Shared shared;
  compound(1), indexed(0, 0), indexed(1, 1), called(true, &both, &both), called(false, &both, &both);
  by_reference(0, both, both), deduced(true, &both, &both), to_base(1, &both, &both), to_derived(true, &both, &both);
  virtual_base(true, &shared, nullptr), virtual_base(false, &shared, nullptr), nested(1, 0, &shared, &shared);
  freed(0, nullptr, new int[1]), member(&Right::right), twice(true, &both, &both), guarded(1, 1, &both, &both);
  each(0, 1), summed(3), converted(1, false), classified(1, 1, 2), status(0, 0), status(1, 0);
}
