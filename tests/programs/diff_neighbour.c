/* Has a static function with the same name as one in diff_versions.c. */
static __attribute__((noinline)) void helper(void)
{
}

void neighbour(void)
{
	for (int i = 0; i < 3; i++)
		helper();
}
