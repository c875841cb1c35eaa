// SPDX-License-Identifier: GPL-2.0-or-later
// A method without a frame of its own, called in a goroutine.
package main

type basket struct{ weight uint64 }

//go:noinline
func (b *basket) weigh() {
	for i := uint64(0); i < 1000; i++ {
		b.weight = b.weight*31 + i
	}
}

//go:noinline
func work(done chan bool) {
	var b basket
	for i := 0; i < 200000; i++ {
		b.weigh()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go work(done)
	<-done
}
