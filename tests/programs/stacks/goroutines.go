// Goroutines that take turns through channels, one of them with a stack that has to grow.
package main

//go:noinline
func mark_ping() {}

//go:noinline
func mark_pong() {}

//go:noinline
func mark_end() {}

//go:noinline
func grow(depth int) int {
	var room [64]int
	room[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + room[(depth+1)%64]
}

// expect main.ping;main.mark_ping 100
//
//go:noinline
func ping() {
	for i := 0; i < 100; i++ {
		there <- i
		<-back
		mark_ping()
	}
	done <- true
}

// expect main.pong;main.mark_pong 100
//
//go:noinline
func pong() {
	for {
		value := <-there
		grow(value)
		mark_pong()
		back <- value
	}
}

var there, back, done = make(chan int), make(chan int), make(chan bool)

// expect *main.main;main.mark_end 1
func main() {
	go ping()
	go pong()
	<-done
	mark_end()
}
