main: main.o scale.o

install: main
	install -D main $(DESTDIR)/usr/bin/main
