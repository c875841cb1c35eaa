// Once the file `go` exists, takes 3 faults in a method that has no frame, called in a goroutine.
package main

import (
	"os"
	"syscall"
	"time"
)

type basket struct{ page []byte }

//go:noinline
func (b *basket) weigh() {
	b.page[0] = 1
}

func freshPage() []byte {
	page, _ := syscall.Mmap(-1, 0, 65536, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return page
}

//go:noinline
func work(done chan bool) {
	// The first call maps the code. Three samples fit in the smallest ring.
	(&basket{[]byte{0}}).weigh()
	os.Stdout.WriteString("ready\n")
	for syscall.Access("go", 0) != nil {
		time.Sleep(20 * time.Millisecond)
	}
	for i := 0; i < 3; i++ {
		time.Sleep(20 * time.Millisecond)
		(&basket{freshPage()}).weigh()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go work(done)
	<-done
}
