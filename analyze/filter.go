package analyze

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"ptitrace/format"
)

// Filter chooses rows. Its zero value keeps all; a row must pass each part that is set.
type Filter struct {
	// Since and Until keep calls that began, commands that were enqueued, and
	// objects and marks whose time is, from Since up to but not including Until.
	// An Until of 0 sets no limit.
	Since, Until time.Duration
	// Kernel keeps the launches of kernels whose name matches, mangled or
	// demangled, and the calls that name such a kernel.
	Kernel *regexp.Regexp
	// Function keeps matching calls, and the commands that they enqueued.
	Function *regexp.Regexp
	// Processes are pids or process names.
	Processes []string
	Ranks     format.Ranges
}

// Window returns Since and Until in nanoseconds, with the least and greatest time for no limit.
func (f *Filter) Window() (since, until int64) {
	since, until = math.MinInt64, math.MaxInt64
	if f.Since != 0 {
		since = int64(f.Since)
	}
	if f.Until != 0 {
		until = int64(f.Until)
	}
	return since, until
}

// IsZero reports whether the filter keeps everything.
func (f *Filter) IsZero() bool {
	return f.Since == 0 && f.Until == 0 && f.Kernel == nil && f.Function == nil && f.Processes == nil && f.Ranks == nil
}

// KeepsProcess reports whether p passes --process.
func (f *Filter) KeepsProcess(p *Process) bool {
	return f.Processes == nil || slices.ContainsFunc(f.Processes, func(wanted string) bool {
		pid, err := strconv.Atoi(wanted)
		return wanted == p.Name || err == nil && pid == p.PID
	})
}

// KeepsKernel reports whether a kernel of this name passes --kernel.
func (f *Filter) KeepsKernel(name string) bool {
	return f.Kernel == nil || f.Kernel.MatchString(name) || isMangled(name) && f.Kernel.MatchString(Demangle(name))
}

// sieve is a filter worked out for the IDs of one run. A nil slice keeps all.
type sieve struct {
	since, until                int64
	threads, kernels, functions []bool
}

func (r *Run) newSieve(f *Filter) (s sieve) {
	s.since, s.until = f.Window()
	if f.Processes != nil {
		s.threads = make([]bool, len(r.Threads))
		for i, t := range r.Threads {
			s.threads[i] = t.Process != 0 && f.KeepsProcess(&r.Processes[t.Process])
		}
	}
	if f.Kernel != nil {
		operations := make([]bool, len(r.Operations))
		for i, op := range r.Operations {
			operations[i] = op.Kernel != 0 && f.KeepsKernel(op.Name)
		}
		s.kernels = make([]bool, len(r.Kernels))
		for i, k := range r.Kernels {
			s.kernels[i] = operations[k.Operation]
		}
	}
	if f.Function != nil {
		s.functions = make([]bool, len(r.Functions))
		for i := range r.Functions {
			s.functions[i] = f.Function.MatchString(r.Functions[i].Name)
		}
	}
	return s
}

// needs returns the columns that deciding on a chunk's rows takes.
func (s *sieve) needs(j *job) (columns Columns) {
	if j.from < s.since || j.to >= s.until {
		columns |= Time
	}
	if s.threads != nil {
		columns |= Threads
	}
	if s.kernels != nil && j.namesKernels() {
		columns |= Kernels
	}
	if s.functions != nil && j.namesKernels() {
		columns |= Functions
	}
	return columns
}

// keep returns those of the rows that pass the tests on these columns.
func (s *sieve) keep(rows []int32, b Batch, tests Columns) []int32 {
	k := b.keys()
	if tests&Time != 0 {
		n := 0
		for _, row := range rows {
			if t := k.time[row]; s.since <= t && t < s.until {
				rows[n], n = row, n+1
			}
		}
		rows = rows[:n]
	}
	if tests&Threads != 0 {
		rows = keepMarked(rows, k.thread, s.threads)
	}
	if tests&Kernels != 0 {
		rows = keepMarked(rows, k.kernel, s.kernels)
	}
	if tests&Functions != 0 {
		rows = keepMarked(rows, k.function, s.functions)
	}
	return rows
}

func keepMarked[T uint16 | uint32](rows []int32, column []T, marked []bool) []int32 {
	n := 0
	for _, row := range rows {
		if marked[column[row]] {
			rows[n], n = row, n+1
		}
	}
	return rows[:n]
}
