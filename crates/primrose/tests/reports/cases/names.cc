#include <vector>
struct Box {
  int size;
  bool operator<(const Box &other) const { return size < other.size ? true : other.size == 0; }
  int operator|(int mask) const { return mask ? size : 0; }
};
template <typename T> int weigh(T *, int n) {
  const char *text = "</script><img src=x onerror=document.title='hit'> ]]> &amp; ```";
  if (n > 1 /* </td></table><script>document.title='hit'</script> ``` */)
    return text[n];
  return 0;
}
int main() {
  std::vector<Box> boxes{{1}, {2}};
  return (boxes[1] < boxes[0]) + (boxes[0] | 0) + weigh(&boxes, 0);
}
