// Makes the system call of scenes.c from a goroutine.
package main

import "syscall"

//go:noinline
func probe() int { return syscall.Getppid() + 1 }

//go:noinline
func outer(done chan int) { done <- probe() }

func main() {
	done := make(chan int)
	go outer(done)
	<-done
}
