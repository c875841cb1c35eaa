// Takes 7 faults in code that is inlined through a template, a lambda and an anonymous namespace.
#include "../faults.h"

#define INLINE __attribute__((always_inline))

namespace
{
struct Mixer {
	INLINE void inner() const
	{
		FAULT(7); // the hot line
	}
};
} // namespace

namespace shapes
{
template <typename Step> inline INLINE void middle(Step step)
{
	step();
}

NOINLINE void outer()
{
	middle([]() INLINE { Mixer().inner(); });
}
} // namespace shapes

NOINLINE int main()
{
	shapes::outer();
}
