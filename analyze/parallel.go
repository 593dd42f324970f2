package analyze

import (
	"sync"
	"sync/atomic"
)

// inParallel starts jobs 0 to n-1 in order on so many workers, and starts no
// more once one has failed.
func inParallel(workers, n int, do func(worker, job int) error) error {
	var (
		next   atomic.Int64
		failed atomic.Pointer[error]
		group  sync.WaitGroup
	)
	work := func(worker int) {
		for failed.Load() == nil {
			job := int(next.Add(1) - 1)
			if job >= n {
				return
			}
			if err := do(worker, job); err != nil {
				failed.CompareAndSwap(nil, &err)
			}
		}
	}
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { work(worker) })
	}
	work(0)
	group.Wait()
	if err := failed.Load(); err != nil {
		return *err
	}
	return nil
}

// turns tracks which jobs of a scan are finished, so that one can wait for all before it.
type turns struct {
	mu       sync.Mutex
	moved    sync.Cond
	finished []bool
	next     int // the first job that is not finished
}

func newTurns(jobs int) *turns {
	t := &turns{finished: make([]bool, jobs+1)}
	t.moved.L = &t.mu
	return t
}

// finish also runs then, which no other job's does at the same time.
func (t *turns) finish(job int, then func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished[job] = true
	for t.finished[t.next] {
		t.next++
	}
	t.moved.Broadcast()
	then()
}

func (t *turns) await(job int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.next < job {
		t.moved.Wait()
	}
}
