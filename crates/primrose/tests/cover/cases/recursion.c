// Each activation has its own path: the inner call must not disturb the outer one's.
// expect walk: 2/4
int depth, sink;
void walk(int outer) {
  if (outer)
    walk(0);
  if (outer)
    sink++;
}
int main(void) {
  walk(1);
  return sink != 1;
}
