// Pointers to member functions are compared in parts, which are no decisions.
// expect same(void (Shape::*)(), void (Shape::*)()): 1/1
// expect decides(void (Shape::*)(), void (Shape::*)(), int): 3/3
struct Shape {
  void draw() {}
  virtual void fill() {}
};
using Action = void (Shape::*)();
bool same(Action one, Action other) { return one == other; }
int decides(Action one, Action other, int is_wanted) {
  if (one != other && is_wanted)
    return 1;
  return 0;
}
int main() {
  const Action draw = &Shape::draw, fill = &Shape::fill;
  return same(draw, fill) + !same(nullptr, nullptr) + decides(draw, draw, 1) + decides(draw, fill, 0) +
         !decides(fill, nullptr, 1);
}
