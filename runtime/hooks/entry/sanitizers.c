/*
 * Lets a program that is built with AddressSanitizer start behind LD_PRELOAD=libqprof.so. That
 * sanitizer wants to be the first library, so that no other takes malloc() from it; this one takes
 * nothing from it, and passes on every call that it wraps.
 */
#include "runtime/hooks/system/system.h"

/* It is called before any constructor. A program's own definition comes before this one. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name
QP_EXPORT const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
