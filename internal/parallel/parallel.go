// Package parallel spreads work over goroutines, with or without keeping its order.
package parallel

import (
	"runtime"
	"sync"
)

// mostWorkers is more than memory keeps up with.
const mostWorkers = 16

// Workers is how many goroutines are worth starting for so many jobs. It is at least 1.
func Workers(jobs int) int { return max(1, min(jobs, runtime.GOMAXPROCS(0), mostWorkers)) }

// Steps are what the workers do with each job. Each function is given the number of the worker that has the job.
type Steps struct {
	// Take gives the worker the next job, or reports that there is none. One worker at a time calls it.
	Take func(worker int) bool
	// Prepare runs in parallel with the other workers.
	Prepare func(worker int) error
	// Finish, if set, follows for one job at a time, in the order in which they were taken.
	Finish func(worker int) error
}

// Do runs jobs on so many workers until there are none left or one fails, and returns the first error.
func Do(workers int, steps Steps) error {
	r := &runner{Steps: steps, lastFinished: make(chan struct{})}
	close(r.lastFinished)
	var group sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { r.work(worker) })
	}
	r.work(0)
	group.Wait()
	return r.err
}

// Each is Do for the jobs from 0 to n-1, whose results need no order.
func Each(workers, n int, do func(worker, job int) error) error {
	jobs := NewCounter(workers, n)
	return Do(workers, Steps{Take: jobs.Take, Prepare: func(worker int) error { return do(worker, jobs.Of(worker)) }})
}

// Counter hands out the jobs from 0 to n-1.
type Counter struct {
	next, n int
	taken   []int
}

// NewCounter makes a counter for so many workers.
func NewCounter(workers, n int) *Counter { return &Counter{n: n, taken: make([]int, workers)} }

// Take is for Steps.Take.
func (c *Counter) Take(worker int) bool {
	c.taken[worker] = c.next
	c.next++
	return c.next <= c.n
}

// Of returns the job that the worker has.
func (c *Counter) Of(worker int) int { return c.taken[worker] }

type runner struct {
	Steps

	taking sync.Mutex
	// lastFinished is closed once the job that was taken last has been finished.
	lastFinished chan struct{}

	failing sync.Mutex
	err     error
}

func (r *runner) work(worker int) {
	for {
		before, own, ok := r.take(worker)
		if !ok {
			return
		}
		r.fail(r.Prepare(worker))
		if r.Finish == nil {
			continue
		}
		<-before
		if !r.fail(nil) {
			r.fail(r.Finish(worker))
		}
		close(own)
	}
}

// take returns the channel of the job before the worker's, and that of its own.
func (r *runner) take(worker int) (before, own chan struct{}, ok bool) {
	r.taking.Lock()
	defer r.taking.Unlock()
	if r.fail(nil) || !r.Take(worker) {
		return nil, nil, false
	}
	before, own = r.lastFinished, make(chan struct{})
	r.lastFinished = own
	return before, own, true
}

// fail keeps the first error, and reports whether there has been one.
func (r *runner) fail(err error) bool {
	r.failing.Lock()
	defer r.failing.Unlock()
	if r.err == nil {
		r.err = err
	}
	return r.err != nil
}
