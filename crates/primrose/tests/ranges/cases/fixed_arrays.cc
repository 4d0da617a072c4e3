// No run can skip any of these loops.
int sum, table[4];
struct Row {
  int key, cells[4];
};
void local() {
  int own[3] = {};
  for (int x : own)
    sum += x;
}
void member(Row &row) {
  for (int x : row.cells)
    sum += x;
}
void up_to(int *first) {
  for (int *p = first; p != first + 4; p++)
    sum += *p;
}
void below() {
  for (int *p = table; p < &table[4]; p++)
    sum += *p;
}
int main() {
  Row row = {};
  local(), member(row), up_to(table), below();
}
