# The flags that autotools and the distributions build with.
CFLAGS = -g -O2

mix: mix.c
