/* Runs its argument as JavaScript in Duktape. */
#include "duktape.h"
#include "turns.h"

int main(int argc, char **argv)
{
	duk_context *context = duk_create_heap_default();
	for (long long start = 0; next_turn(&start); duk_pop(context))
		if (argc < 2 || duk_peval_string(context, argv[1]))
			return 1;
	duk_destroy_heap(context);
}
