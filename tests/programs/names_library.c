/* The library of names.cc. */

static int hidden(int number)
{
	return number * 3;
}

int exported(int number)
{
	return hidden(number) + 1;
}
