// Works in several goroutines that often yield, so that the scheduler's stacks are sampled too.
package main

import (
	"runtime"
	"sync"
	"time"
)

var sink int

//go:noinline
func leaf() {
	for i := 0; i < 100000; i++ {
		sink += i
	}
}

func worker(done *sync.WaitGroup) {
	// On a busy machine the time alone would bring too few samples.
	end := time.Now().Add(400 * time.Millisecond)
	for rounds := 0; time.Now().Before(end) || rounds < 1500; rounds++ {
		leaf()
		runtime.Gosched()
	}
	done.Done()
}

func main() {
	var done sync.WaitGroup
	for i := 0; i < 3; i++ {
		done.Add(1)
		go worker(&done)
	}
	done.Wait()
}
