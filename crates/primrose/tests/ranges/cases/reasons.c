/* Each comment gives a function's paths: in all, infeasible, and infeasible if defined; then a reason. */
void use(int);

void again(int n) { // 4 2 0: line 6 needs `n > 0`, but line 5 took `n <= 0`
  if (n > 0) use(1);
  if (n > 0) use(2);
}

void flag(int n) { // 4 2 0: line 12 needs `seen == 0`, but line 11 set `seen = 1`
  int seen = 0;
  if (n) seen = 1;
  if (seen) use(1);
}

void cases(int c) { // 6 3 0: line 17 needs `c == 9`, but line 16 took `c in {1, 2, 5}`
  switch (c) { case 1: case 2: case 5: use(1); break; case 9: use(2); }
  if (c == 9) use(3);
}

static int small(int n) { return n & 3; }
void callee(int n) { // 2 1 0: line 22 needs `small(n) > 3`, but line 22 called `small(n)` and line 20 returns `n & 3`
  if (small(n) > 3) use(1);
}

struct list { struct list *next; int size; };
int reload(struct list *l) { // 4 0 2: line 29 needs `l->next->size <= 2`, but line 28 took `l->next->size > 2`
  int n = 0;
  if (l->next->size > 2) n++;
  if (l->next->size > 2) n++;
  return n;
}

void touched(int *p) { // 2 0 1: line 35 needs `p == NULL`, but line 34 dereferenced `p`
  use(*p);
  if (!p) use(1);
}

void between(int *p) { // 4 0 0
  if (*p) use(1);
  use(0);
  if (*p) use(2);
}

void unordered(double x) { // 4 0 1: line 46 needs `x >= 0.0`, but line 45 took `x < 0.0`
  if (x < 0) use(1);
  if (x >= 0) use(2);
}

void counted(void) { // 5 1 0: line 50 needs `i >= 3`, but line 50 set `i = 0`
  for (int i = 0; i < 3; i++) use(i);
}

void changing(volatile int *p) { // 4 0 0
  if (*p) use(1);
  if (*p) use(2);
}
