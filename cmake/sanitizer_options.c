/*
 * Goes into each program of a sanitized build. The runtimes of GCC 12 and Clang 14 take a library's
 * thread-local block that happens to start 16 bytes into a page for one of glibc 2.19's, and the
 * leak check then crashes on its header. The check finds those blocks without that guess too.
 */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name
const char *__lsan_default_options(void);
__attribute__((visibility("default"))) const char *__lsan_default_options(void)
{
	return "intercept_tls_get_addr=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
