int in_library(int value)
{
	return value + 1;
}
