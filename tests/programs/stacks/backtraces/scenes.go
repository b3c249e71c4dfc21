// Goroutines at work in the standard library, and in all that bends a stack: growing and shrinking,
// pre-emption, panics and every way to wait. It notes its backtraces as probe.c does.
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"math/rand"
	"os"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"text/template"
	"time"
)

const descriptor = 700

var written int64
var files = token.NewFileSet()
var file, _ = parser.ParseFile(files, os.Args[1], nil, 0)

type worker struct {
	random *rand.Rand
	lock   *sync.Mutex
	turn   chan int
	kept   [][]byte
}

//go:noinline
func noteBacktrace() {
	addresses := make([]uintptr, 1024)
	var line []byte
	var before runtime.Frame
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		// Inlined functions share a frame, and a goroutine only seems to be called by goexit.
		if (before.Func != nil || before.Entry != frame.Entry) && frame.Function != "runtime.goexit" {
			line = fmt.Appendf(line, "%x ", frame.PC+1)
		}
		before = frame
	}
	line = append(line, '\n')
	syscall.Pwrite(descriptor, line, atomic.AddInt64(&written, int64(len(line)))-int64(len(line)))
}

//go:noinline
func (w *worker) point(oneIn int) {
	if w.random.Intn(oneIn) != 0 {
		return
	}
	switch w.random.Intn(8) {
	case 0:
		runtime.Gosched()
	case 1:
		w.turn <- <-w.turn
	case 2:
		w.lock.Lock()
		runtime.Gosched()
		w.lock.Unlock()
	case 3:
		time.Sleep(time.Microsecond)
	case 4:
		w.kept = append(w.kept[:len(w.kept)%8], make([]byte, 100000))
	}
	noteBacktrace()
}

func (w *worker) Write(bytes []byte) (int, error) {
	w.point(200)
	return len(bytes), nil
}

type tree struct {
	w        *worker
	children []tree
}

func (t tree) MarshalJSON() ([]byte, error) {
	t.w.point(3)
	if len(t.children) == 0 && t.w.random.Intn(30) == 0 {
		return nil, os.ErrInvalid // the package makes a panic of it
	}
	return json.Marshal(t.children)
}

func (w *worker) grow(depth int) tree {
	if depth == 0 {
		return tree{w: w}
	}
	return tree{w, []tree{w.grow(depth - 1), w.grow(w.random.Intn(depth))}}
}

func (w *worker) useLibrary() {
	declaration := file.Decls[w.random.Intn(len(file.Decls))]
	ast.Inspect(declaration, func(ast.Node) bool { w.point(30); return true })
	printer.Fprint(w, files, declaration)
	numbers := w.random.Perm(60)
	sort.Slice(numbers, func(a, b int) bool { w.point(100); return numbers[a] < numbers[b] })
	json.Marshal(w.grow(4))
	check := func(n int) int { w.point(4); return 100 / n }
	template.Must(template.New("").Funcs(template.FuncMap{"check": check}).
		Parse("{{range .}}{{check .}}{{end}}")).Execute(w, numbers)
}

//go:noinline
func (w *worker) descend(depth int) int {
	var room [40]int
	room[depth%40] = depth
	if depth == 0 {
		w.point(1)
		return 0
	}
	below := w.descend(depth - 1)
	w.point(30)
	return below + room[below%40]
}

// Each level defers a call, and only one of them recovers.
//
//go:noinline
func (w *worker) guard(depth, recovering int) {
	defer func() {
		if depth == recovering {
			recover()
		}
	}()
	if depth == 0 {
		if recovering%2 == 0 {
			panic("on purpose")
		}
		var nothing *worker
		nothing.kept = nil
	}
	w.guard(depth-1, recovering)
	w.point(2)
}

//go:noinline
func (w *worker) spin() (sum int) {
	for i := 0; i < 1000000; i++ {
		sum += i * sum
	}
	w.point(1)
	return sum
}

//go:noinline
func (w *worker) work(rounds int) {
	for ; rounds > 0; rounds-- {
		switch w.random.Intn(20) {
		case 0:
			runtime.GC()
		case 1:
			w.spin()
		case 2, 3, 4:
			w.useLibrary()
		case 5, 6, 7, 8, 9, 10:
			w.guard(6, w.random.Intn(7))
		case 11, 12, 13:
			w.descend(w.random.Intn(200))
		default:
			w.point(1)
		}
	}
}

// The workers differ only in frames that they do not return to until the end.
//
//go:noinline
func (w *worker) startUnder(path, rounds int) {
	switch {
	case path == 1:
		w.work(rounds)
	case path%2 == 0:
		w.startUnder(path/2, rounds)
	default:
		defer w.point(1)
		w.startUnder(path/2, rounds)
	}
}

func main() {
	notes, _ := os.Create("backtraces.txt")
	syscall.Dup2(int(notes.Fd()), descriptor)
	workers, _ := strconv.Atoi(os.Args[2])
	var all sync.WaitGroup
	var lock sync.Mutex
	turn := make(chan int, 1)
	turn <- 0
	for wave := 0; wave < 2; wave++ {
		for i := 1; i <= workers; i++ {
			all.Add(1)
			go func(number int) {
				defer all.Done()
				if number%8 == 0 {
					runtime.LockOSThread()
				}
				w := worker{random: rand.New(rand.NewSource(int64(number))), lock: &lock, turn: turn}
				w.startUnder(number, 20)
			}(wave*workers + i)
		}
		all.Wait()
		noteBacktrace()
	}
}
