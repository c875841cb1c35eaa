// SPDX-License-Identifier: GPL-2.0-or-later

// Calls functions known numbers of times, while stacks grow and goroutines change threads.
package main

import (
	"os"
	"runtime"
	"sync"
	"time"
)

type Server struct{ done sync.WaitGroup }

//go:noinline
func descend(depth int) byte {
	var frame [4096]byte

	frame[depth] = 1
	if depth > 1 {
		frame[depth/2] = descend(depth - 1)
	}
	return frame[1]
}

//go:noinline
func (server *Server) Handle() {
	time.Sleep(time.Millisecond)
	descend(8)
}

//go:noinline
func panics(number int) {
	if number%2 == 0 {
		panic("even")
	}
}

//go:noinline
func recovers(number int) {
	defer func() { recover() }()
	panics(number)
}

//go:noinline
func unrelated() {
	for {
		runtime.Gosched()
	}
}

func main() {
	server := &Server{}

	if len(os.Args) > 1 {
		runtime.GOMAXPROCS(1)
		go unrelated()
	}
	for i := 0; i < 8; i++ {
		server.done.Add(1)
		go func() {
			server.Handle()
			server.done.Done()
		}()
	}
	server.done.Wait()
	for i := 0; i < 10; i++ {
		recovers(i)
	}
}
