// GCC evaluates the left side of a compound assignment twice.
// expect indexed: 2/3
// expect stepped: 1/3
int counts[2];
void indexed(int x, int y) { counts[x && y] += 2; }
void stepped(int x, int y) { counts[x || y]++; }
int main(void) { indexed(0, 0), indexed(1, 1), stepped(1, 0); }
