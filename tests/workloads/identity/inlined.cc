// Inlined functions that share their short names. Each takes a different number of faults.
#include "../faults.h"

#define INLINE __attribute__((always_inline))

namespace
{
struct Apple {
	INLINE void get()
	{
		FAULT(3); // Apple
	}
};

struct Pear {
	INLINE void get()
	{
		FAULT(4); // Pear
	}
};
} // namespace

NOINLINE int main()
{
	auto first = []() INLINE { FAULT(5); };
	auto second = []() INLINE { FAULT(6); };

	Apple().get();
	Pear().get();
	first();
	second();
}
