// C++ folds the initialiser of an `auto` variable before its tests can be hidden. They are restored.
// expect least(int, int): 1/2
// expect failed(int): 2/2
// expect decrement(unsigned int): 1/2
// expect both(int, int): 2/2
// expect size(int): 1/2
int least(int x, int y) { auto less = x < y ? x + 0 : y + 0; return less; }
int failed(int x) { auto status = x > 3 ? 0 : 1; return status; }
unsigned decrement(unsigned n) { auto less = n ? n - 1 : 0; return less; }
bool both(int x, int y) { auto all = x > 0 ? y > 0 : false; return all; }
int size(int x) { auto whole = x < 0 ? -x : x; return whole; }
int main() { return size(0) + least(1, 2) + failed(0) + failed(4) + decrement(2) + both(0, 1) + both(1, 1) != 4; }
