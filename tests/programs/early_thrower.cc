/* A plugin whose initialiser, under the loader's lock, waits for a thread that throws. */
#include <cstdio>
#include <dlfcn.h>
#include <thread>

static void throw_and_catch()
{
	try {
		throw 1;
	} catch (int) {
	}
}

__attribute__((constructor)) static void initialise()
{
	std::thread(throw_and_catch).join();
}

extern "C" void entry()
{
	(void)dlsym(RTLD_DEFAULT, "no such symbol");
	throw_and_catch();
	std::puts(dlerror() ? "dlerror() is kept" : "dlerror() is lost");
}
