/* Built twice, with different values of NAME, to lie at one address in turn. */
static __attribute__((noipa)) void NAME(void)
{
}

void entry(void)
{
	NAME();
}
