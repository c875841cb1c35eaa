// SPDX-License-Identifier: GPL-2.0-or-later

// Once the file `go` exists, takes 3 faults in each of: an inlined call, the system stack, C, C that
// has overwritten the frame pointer, and a callback from C.
package main

/*
#include <fcntl.h>
#include <unistd.h>

extern void called_back(char *page);

__attribute__((noinline)) static void touch(volatile char *page) { *page = 1; }

static void in_c(char *page) { touch(page); __asm__ volatile(""); }

// It creates the file `done` and stays, so that its goroutine's stack can be read.
__attribute__((noinline)) static void without_frame_pointer(char *page)
{
	for (int i = 0; i < 3; i++, page += 65536) {
		usleep(20000);
#ifdef __x86_64__
		__asm__ volatile("xor %%ebp, %%ebp; movb $1, (%0)" : : "D"(page) : "rbp", "memory");
#else
		touch(page);
#endif
	}
	creat("done", 0666);
	for (;;)
		pause();
}

static void call_back(char *page) { called_back(page); __asm__ volatile(""); }
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

func freshPage() *C.char {
	time.Sleep(20 * time.Millisecond)
	pages, _ := syscall.Mmap(-1, 0, 3*65536, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return (*C.char)(unsafe.Pointer(&pages[0]))
}

func store(page *C.char) {
	*page = 1
}

//go:noinline
func inlining(page *C.char) {
	store(page)
}

// The runtime writes the callers from the system stack.
//
//go:noinline
func onSystemStack(page *C.char) {
	runtime.Callers(0, unsafe.Slice((*uintptr)(unsafe.Pointer(page)), 1))
}

//export called_back
func called_back(page *C.char) {
	inlining(page)
}

//go:noinline
func work(page func() *C.char) {
	inlining(page())
	onSystemStack(page())
	C.in_c(page())
	C.call_back(page())
}

func main() {
	runtime.LockOSThread()
	// The first round maps the code.
	warm := freshPage()
	*warm = 1
	work(func() *C.char { return warm })
	os.Stdout.WriteString("ready\n")
	for syscall.Access("go", 0) != nil {
		time.Sleep(20 * time.Millisecond)
	}
	for i := 0; i < 3; i++ {
		work(freshPage)
	}
	C.without_frame_pointer(freshPage())
}
