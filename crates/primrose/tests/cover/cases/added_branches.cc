// options: -std=c++20 -Wno-unused-value -Wno-unused-result
// The branches that GCC adds to an expression are no decisions. Each function here has one path, unless it says so.
// expect deletes(Object*, Object*): 1/1
// expect deletes_plain(int*, Plain*): 1/1
// expect allocates(int): 1/1
// expect converts(Both*, Right*, Object*): 1/1
// expect calls_member(Object*, int (Object::*)()): 1/1
// expect compares(int, double): 1/1
// expect guarded(int): 1/1
// expect arrays(int): 1/1
// expect lists[abi:cxx11](): 1/1
// expect per_thread(): 1/1
// expect Derived::Derived(): 1/1
// expect Key::operator==(Key const&) const: 1/1
// expect own_checks(Object*, Object*): 2/8
// expect guards_a_decision(int): 1/2
// expect after_added_branches(Object*, int): 2/4
// every line ran
#include <compare>
#include <new>
#include <string>
#include <typeinfo>
#include <vector>
int sink;
struct Object {
  Object(int value = 0) { sink += value; }
  virtual ~Object() { sink++; }
  virtual int get() { return 1; }
};
struct Plain {
  ~Plain() { sink++; }
};
struct Left {
  int left;
};
struct Right {
  int right;
};
struct Both : Left, Right {};
struct Derived : Object {
  Object members[2];
  Derived() { sink++; }
};
struct Key {
  int one, other[2];
  bool operator==(const Key &) const = default;
};
void deletes(Object *one, Object *many) {
  delete one;
  delete[] many;
}
void deletes_plain(int *numbers, Plain *plain) {
  delete[] numbers;
  delete plain;
  sink++;
}
Object *allocates(int count) {
  delete new (std::nothrow) Object(count);
  delete[] new int[count]();
  delete[] new (std::nothrow) Plain[count];
  return new Object[count];
}
Right *converts(Both *both, Right *right, Object *object) {
  sink += static_cast<Both *>(right) != nullptr;
  sink += dynamic_cast<Derived *>(object) != nullptr;
  sink += dynamic_cast<void *>(object) != nullptr;
  sink += dynamic_cast<Derived &>(*object).get();
  sink += typeid(*object).name()[0];
  return both;
}
int calls_member(Object *object, int (Object::*member)()) { return (object->*member)(); }
int compares(int number, double real) {
  sink += __builtin_isinf_sign(real);
  sink += __builtin_fpclassify(0, 1, 2, 3, 4, real);
  sink += (real <=> 1.0) < 0;
  return (number <=> 3) < 0;
}
int guarded(int value) {
  static Object first(value);
  static std::vector<int> second = {
      value,
      first.get(),
  };
  return second[0];
}
void arrays(int value) {
  Object one[3];
  Object other[2][2] = {{Object(value)}};
  auto copy = [one] { return sizeof one; };
  sink += copy();
}
std::string lists() {
  std::vector<std::string> names = {"x", "y"};
  std::string joined = names[0] + names[1];
  return joined;
}
thread_local Object own(2);
int per_thread() {
  thread_local Object local(1);
  return own.get() + local.get();
}
Object *own_checks(Object *one, Object *other) {
  if (one)
    delete one;
  if ((other != nullptr))
    delete other;
  return (!one) ? nullptr : other + 0;
}
int guards_a_decision(int value) {
  static int first = value > 1 ? sink : value + 2;
  return first;
}
int after_added_branches(Object *object, int value) {
  if (value)
    delete object;
  Object local[2];
  if (value)
    sink++;
  return 0;
}
int main() {
  deletes(new Object, allocates(2));
  deletes_plain(nullptr, nullptr);
  Both both;
  Derived derived;
  converts(nullptr, &both, &derived);
  calls_member(&derived, &Object::get);
  compares(1, 2);
  guarded(1);
  guarded(2);
  arrays(1);
  lists();
  per_thread();
  own_checks(new Object, new Object);
  own_checks(nullptr, nullptr);
  guards_a_decision(0);
  guards_a_decision(2);
  after_added_branches(nullptr, 0);
  after_added_branches(nullptr, 1);
  return !(Key{} == Key{});
}
// with Clang Key::operator==(Key const&) const: none
