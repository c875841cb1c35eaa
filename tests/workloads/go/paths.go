// SPDX-License-Identifier: GPL-2.0-or-later

// paths MILLISECONDS: for that much CPU time, works in three call paths as 5 to 3 to 2. The work is tiny
// calls, deep recursion, a closure, the system stack, and C that keeps no frame pointer.
package main

/*
#include <time.h>

__attribute__((noinline)) static long spin(long count)
{
	volatile long sum = 0;

	for (long i = 0; i < count; i++)
		sum += i;
	return sum;
}

long in_c(long count) { return spin(count) + 1; }
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"time"
)

var sink int

//go:noinline
func tiny(x int) int { return x*3 + 1 }

func inlined(x int) int { return tiny(x) + 1 }

//go:noinline
func recurse(depth int, leaf func()) {
	if depth == 0 {
		leaf()
		return
	}
	recurse(depth-1, leaf)
	sink++
}

//go:noinline
func work(units int) {
	frames := make([]uintptr, 16)
	for ; units > 0; units-- {
		recurse(200, func() {
			for i := 0; i < 30000; i++ {
				sink += inlined(i)
			}
		})
		for i := 0; i < 1000; i++ {
			time.Now()
		}
		for i := 0; i < 100; i++ {
			runtime.Callers(0, frames)
		}
		C.in_c(30000)
	}
}

//go:noinline
func fifty() { work(5) }

//go:noinline
func thirty() { work(3) }

//go:noinline
func twenty() { work(2) }

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	for int(C.clock()) < milliseconds*1000 {
		fifty()
		thirty()
		twenty()
	}
}
