/* `qprof cc` has the compiler preprocess this, to learn what it is and what it compiles for. */
// clang-format off
#if defined(__clang__)
"clang"
#if __clang_major__ >= 14
"clang 14"
#endif
#elif defined(__GNUC__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)
"gcc"
#endif

#if defined(__linux__) && defined(__LP64__) && defined(__x86_64__)
"x86-64"
#elif defined(__linux__) && defined(__LP64__) && defined(__AARCH64EL__)
"aarch64"
#endif

#if defined(__has_include)
#if __has_include(<gnu/libc-version.h>)
"glibc"
#endif
#endif
