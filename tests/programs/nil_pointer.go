package main

import "runtime"

var table *[4]int

//go:noinline
func lookup(i int) int {
	return table[i] // FAULT
}

func recovers() {
	defer func() { recover() }()
	lookup(1)
}

func main() {
	recovers()
	done := make(chan int)
	go func() {
		runtime.LockOSThread()
		done <- lookup(2)
	}()
	<-done
}
