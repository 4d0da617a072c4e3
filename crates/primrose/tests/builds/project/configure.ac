AC_INIT([kernel], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects serial-tests])
AC_CONFIG_HEADERS([answers.h])
AC_PROG_CC
AC_PROG_CXX
LT_INIT
AC_CHECK_FUNCS([strdup no_such_function])
AC_CHECK_SIZEOF([long])
AC_LINK_IFELSE([AC_LANG_SOURCE([[#include "$srcdir/versions.c"]])], [AC_DEFINE([VERSIONS], [1], [Versions])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
