AM_CPPFLAGS = -I$(srcdir)/lib
# One library needs the other, so libtool links it again when it installs it.
lib_LTLIBRARIES = libkernel.la liborder.la
libkernel_la_SOURCES = lib/kernel.c
liborder_la_SOURCES = lib/order.cc
liborder_la_LIBADD = libkernel.la
bin_PROGRAMS = program
program_SOURCES = tool/main.c
program_LDADD = liborder.la libkernel.la
TESTS = program

# With no --tag, libtool must tell the language from the compiler's words.
untagged:
	$(LIBTOOL) --mode=compile $(CC) $(CFLAGS) -c $(srcdir)/lib/kernel.c -o untagged-kernel.lo
	$(LIBTOOL) --mode=compile $(CXX) $(CXXFLAGS) -c $(srcdir)/lib/order.cc -o untagged-order.lo
	$(LIBTOOL) --mode=link $(CXX) untagged-kernel.lo untagged-order.lo -rpath $(libdir) -o libuntagged.la
