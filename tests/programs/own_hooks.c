/* A program that takes the compiler's hooks for itself. */
static volatile unsigned depth;

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site)
{
	(void)function, (void)site;
	depth++;
}

__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site)
{
	(void)function, (void)site;
	depth--;
}

int main(void)
{
	return depth != 1;
}
