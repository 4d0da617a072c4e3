VPATH := $(dir $(firstword $(MAKEFILE_LIST)))
CPPFLAGS += -I$(VPATH)lib -MMD

check: program
	./program
program: tool/main.o libkernel.a
	$(CXX) $(LDFLAGS) $^ -o $@
libkernel.a: lib/kernel.o lib/order.o
	$(AR) rcs $@ $^
lib/kernel.o lib/order.o tool/main.o: | folders
folders:
	mkdir -p lib tool
