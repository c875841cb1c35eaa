// SPDX-License-Identifier: GPL-2.0-or-later
// Every operator new and delete, in a program or a plugin. Functions are named as in allocs.c.
#include <cstdint>
#include <cstdlib>
#include <new>

#define NOINLINE extern "C" __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static volatile std::size_t too_much = SIZE_MAX / 2;
static const std::align_val_t wide{ 256 };
static int handled;

NOINLINE void *kept(void *block)
{
	return block;
}

NOINLINE void new_2570_2570()
{
	kept(operator new(1));
	kept(operator new[](2));
	kept(operator new(3, std::nothrow));
	kept(operator new[](4, std::nothrow));
	kept(operator new(256, wide));
	kept(operator new[](512, wide));
	kept(operator new(768, wide, std::nothrow));
	kept(operator new[](1024, wide, std::nothrow));
}

// All are held at once, so that no block takes the address of another and hides a missed free.
NOINLINE void delete_19968_0()
{
	void *blocks[12];

	for (int i = 0; i < 12; i++) {
		std::size_t size = 256 * (i + 1);

		blocks[i] = kept(i < 3	 ? operator new(size)
				 : i < 6 ? operator new[](size)
				 : i < 9 ? operator new(size, wide)
					 :
					 operator new[](size, wide));
	}
	operator delete(blocks[0]);
	operator delete(blocks[1], 256 * 2);
	operator delete(blocks[2], std::nothrow);
	operator delete[](blocks[3]);
	operator delete[](blocks[4], 256 * 5);
	operator delete[](blocks[5], std::nothrow);
	operator delete(blocks[6], wide);
	operator delete(blocks[7], 256 * 8, wide);
	operator delete(blocks[8], wide, std::nothrow);
	operator delete[](blocks[9], wide);
	operator delete[](blocks[10], 256 * 11, wide);
	operator delete[](blocks[11], wide, std::nothrow);
}

NOINLINE bool out_of_memory_throws()
{
	std::set_new_handler([] {
		handled++;
		std::set_new_handler(nullptr);
	});
	try {
		kept(operator new(too_much));
	} catch (const std::bad_alloc &) {
		return handled == 1 && !kept(operator new(too_much, std::nothrow));
	}
	return false;
}

NOINLINE void after_throw_99_99()
{
	kept(new char[99]);
}

#ifdef JEMALLOC
extern "C" void *mallocx(std::size_t size, int flags);
extern "C" void *rallocx(void *old, std::size_t size, int flags);
extern "C" void dallocx(void *block, int flags);
extern "C" void sdallocx(void *block, std::size_t size, int flags);

NOINLINE void extensions_7500_4000()
{
	kept(rallocx(mallocx(500, 0), 4000, 0));
	dallocx(mallocx(1000, 0), 0);
#ifdef LOADED_LATE // then malloc() is still the C library's
	sdallocx(mallocx(2000, 0), 2000, 0);
#else
	sdallocx(kept(malloc(2000)), 2000, 0);
#endif
}
#elif defined(TCMALLOC)
extern "C" void *tc_malloc(std::size_t size);
extern "C" void *tc_calloc(std::size_t count, std::size_t size);
extern "C" void *tc_realloc(void *old, std::size_t size);
extern "C" void *tc_memalign(std::size_t alignment, std::size_t size);
extern "C" void tc_free(void *block);
extern "C" void tc_free_sized(void *block, std::size_t size);

NOINLINE void extensions_7500_4000()
{
	kept(tc_realloc(tc_calloc(5, 100), 4000));
	tc_free(tc_memalign(64, 1000));
	tc_free_sized(tc_malloc(2000), 2000);
}
#endif

NOINLINE int run()
{
	new_2570_2570();
	delete_19968_0();
#if defined(JEMALLOC) || defined(TCMALLOC)
	extensions_7500_4000();
#endif
	if (!out_of_memory_throws())
		return 1;
	after_throw_99_99();
	return 0;
}

int main()
{
	return run();
}
