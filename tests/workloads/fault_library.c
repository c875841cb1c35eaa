/* faults.h for other languages: Rust, Python's ctypes, a Node.js addon and a JNI library. */
#include "faults.h"

__asm__(".hidden _etext"); /* faults.h means this library's own */

volatile char *untouched_page(void);
void take_faults(void);
void Java_Faults_take(void);
void *napi_register_module_v1(void *environment, void *exports);

/* Node.js has this, and takes SIZE_MAX as the length of a C string. */
__attribute__((weak)) int napi_create_function(void *environment, const char *name, size_t length,
					       void *(*callback)(void), void *data, void **result);

NOINLINE volatile char *untouched_page(void)
{
	return fresh_page();
}

NOINLINE void take_faults(void)
{
	FAULT(7);
}

NOINLINE void Java_Faults_take(void)
{
	take_faults();
}

static NOINLINE void *from_node(void)
{
	take_faults();
	return NULL;
}

void *napi_register_module_v1(void *environment, void *exports)
{
	napi_create_function(environment, "take", (size_t)-1, from_node, NULL, &exports);
	return exports;
}
