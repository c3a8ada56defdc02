// Both files of the program get a copy of this, and the linker keeps one.
#ifndef SHARED_H
#define SHARED_H

template <class T> __attribute__((noinline)) T doubled(T value)
{
	static volatile T factor = 2;
	return value * factor;
}

int in_archive(int value);
extern "C" int in_library(int value);

#endif
