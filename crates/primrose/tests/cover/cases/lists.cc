// The elements of a braced list, and the defaults of an aggregate, count on their own lines.
// expect of_members(): 0/1
// expect of_elements(): 0/1
// expect on_the_heap(): 0/1
// expect finishes(): 1/1
// expect with_defaults(): 1/2
// expect with_none(): 1/1
// lines: 22 23 36 40 42 not 24 28 32 41 45
struct Part {
  Part(int number) { if (number == 2) throw number; }
  ~Part() {}
};
struct Whole {
  Part first, second, third;
};
struct Text {
  Text(const char *) {}
};
int value(int number) { return number; }

void of_members() {
  Whole whole{Part(1),
              Part(2),
              Part(3)};
}
void of_elements() {
  Part parts[3] = {1, 2,
                   3};
}
void on_the_heap() {
  new Part[2]{2,
              3};
}
void finishes() {
  Part parts[2] = {1,
                   3};
}
struct Settings {
  int is_fast;
  int level = is_fast ? value(1)
                      : value(2);
  int depth = value(3);
};
struct Named {
  Text name = Text(value(4) ? "yes" : "no");
};
int with_defaults() {
  Settings settings{1};
  return settings.level;
}
void with_none() {
  Named named{"given"};
  (void)named;
}
int main() {
  using Test = void (*)();
  const Test tests[] = {of_members, of_elements, on_the_heap, finishes, with_none};
  for (Test test : tests)
    try {
      test();
    } catch (int) {
    }
  return with_defaults() - 1;
}
