// A test of what another test has just decided is no decision.
// expect converted_arms: 2/2
// expect hinted: 3/3
// expect hinted_as_a_number: 2/3
struct Node {
  int value;
};
int sink;
int *find(struct Node *node) { return &node->value; }
const int *converted_arms(struct Node *node, struct Node *other) { return node ? (const int *)find(node) : &other->value; }
void hinted(int a, int b) {
  if (__builtin_expect((a && !b) != 0, 0))
    sink++;
}
void hinted_as_a_number(int a, int b) {
  if (__builtin_expect((int)(a || b), 1))
    sink++;
}
int main(void) {
  struct Node node = {1};
  hinted(0, 0), hinted(1, 0), hinted(1, 1), hinted_as_a_number(0, 0), hinted_as_a_number(1, 0);
  return *converted_arms(0, &node) - *converted_arms(&node, 0);
}
