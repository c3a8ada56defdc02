/* Runs its argument as JavaScript in Duktape and prints the result. */
#include "duktape.h"
#include "stopwatch.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	long long start = stopwatch_now();
	duk_context *context = duk_create_heap_default();
	int failed = duk_peval_string(context, argv[1]);
	printf("result %s\n", duk_safe_to_string(context, -1));
	duk_destroy_heap(context);
	stopwatch_print("main", start);
	return failed;
}
