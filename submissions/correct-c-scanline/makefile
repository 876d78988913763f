CC = gcc
CFLAGS = -O2 -Wall -Wextra
OBJECTS = main.o camera.o render.o

lab4: $(OBJECTS)
	$(CC) -o $@ $(OBJECTS) -lm

$(OBJECTS): lab4.h

clean:
	rm -f lab4 $(OBJECTS)
