// Counts the numbers in a nested list such as "(1,(22,3))".
#include <stdio.h>
#include <stdlib.h>

enum { TOO_DEEP = -1, UNBALANCED = -2, BAD_CHARACTER = -3 };

int count_numbers(const char *text, int strict, int deepest) {
  int depth = 0, numbers = 0, in_number = 0;
  for (int c = *text; c != '\0'; c = *++text) {
    switch (c) {
    case '0' ... '9':
      if (!in_number)
        numbers++;
      in_number = 1;
      continue;
    case '(':
      if (depth >= deepest)
        return TOO_DEEP;
      depth++;
      break;
    case ')':
      if (depth == 0)
        return UNBALANCED;
      depth--;
      break;
    case ',':
      break;
    default:
      if (strict)
        return BAD_CHARACTER;
    }
    in_number = 0;
  }
  if (strict && depth != 0)
    return UNBALANCED;
  return numbers;
}

int main(int count, char **words) {
  if (count != 4)
    return EXIT_FAILURE;
  printf("%d\n", count_numbers(words[1], atoi(words[2]), atoi(words[3])));
}
