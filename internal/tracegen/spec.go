package tracegen

import (
	"fmt"
	"math/rand/v2"

	"ptitrace/format"
)

// Spec describes a synthetic run with jitter like a real one's: each thread sets
// kernel arguments, enqueues kernels and a few transfers on a queue of its own,
// and waits now and then. The same Spec always gives the same trace.
type Spec struct {
	// Events counts calls and commands. A launch is one of each.
	Events int64
	// Launches is the share of calls that enqueue a command, from 0 to 1.
	Launches float64
	// Kernels and Threads are at least 1.
	Kernels, Threads int
	// Drift is how much faster the device's clock runs, in parts per million.
	Drift float64
	Seed  uint64
	// Header may set Job, Rank and Ranks, or DeviceSample.
	Header format.Header
}

// WriteFile writes the trace.
func (s Spec) WriteFile(path string) error {
	b, err := Create(path, s.Header)
	if err != nil {
		return err
	}
	s.Fill(b)
	return b.Close(&format.End{})
}

// Fill adds the rows to a new Builder.
func (s Spec) Fill(b *Builder) {
	g := &generator{Spec: s, b: b, random: rand.New(rand.NewPCG(s.Seed, 1)), threads: make([]thread, max(1, s.Threads))}
	g.Kernels = max(1, s.Kernels)
	g.setArg, g.launch = b.Function("clSetKernelArg"), b.Function("clEnqueueNDRangeKernel")
	for k := range g.Kernels {
		b.Kernel(fmt.Sprintf("kernel_%d", k))
	}
	for i := range g.threads {
		id := uint32(i + 1)
		g.threads[i].id = id
		if id > 1 {
			b.Threads = append(b.Threads, format.Thread{ID: id, Process: 1, TID: 100 + s.Header.Rank + i})
			b.Queues = append(b.Queues, format.Queue{ID: id, Process: 1, Handle: 0xa0 + uint64(i)<<8, Device: 1})
		}
	}
	b.Flush()
	// The recorder drains each thread in turn, so their rows come in runs.
	stretch := max(16, 4096/len(g.threads))
	for i := 0; g.Events > 0; i++ {
		t := &g.threads[i%len(g.threads)]
		span := int64(stretch) * (100 + int64(s.Launches*3000))
		t.now = max(t.now, g.threads[0].now-span)
		for until := t.now + span; g.Events > 0 && t.now < until; {
			g.step(t)
		}
	}
}

type generator struct {
	Spec
	b              *Builder
	random         *rand.Rand
	threads        []thread
	setArg, launch uint16
}

type thread struct {
	id, kernel uint32
	// now is the thread's time, and idle when its queue will have finished.
	now, idle int64
	calls     uint64
	pending   int
}

// jitter is about base, with a tail.
func (g *generator) jitter(base int64) int64 {
	r := g.random.Uint64()
	v := base + base*int64(r&0xff)/1024
	if r>>8&0xff == 0 {
		v += base * int64(r>>16&0xf)
	}
	return v
}

func (g *generator) call(t *thread, c format.Call, duration int64, values ...uint64) {
	c.Start, c.Duration = t.now, duration
	c.Thread, c.Backend = t.id, format.GPU
	g.b.CallWithData(c, values, nil)
	t.now += duration + g.jitter(25)
	t.calls++
	g.Events--
}

func (g *generator) step(t *thread) {
	queue := 0xa0 + uint64(t.id-1)<<8
	t.kernel = max(t.kernel, 1)
	// Threads may not set the arguments of one kernel object at once, so each has its own.
	switch handle := 0x10000 + uint64(t.kernel)<<8 + uint64(t.id-1)<<32; {
	case t.pending == 256:
		g.call(t, format.Call{Function: g.b.Function("clFinish")}, max(0, t.idle-t.now)+g.jitter(2000), queue)
		t.pending = 0
	case g.Events < 2 || g.random.Float64() >= g.Launches:
		g.call(t, format.Call{Function: g.setArg, Kernel: t.kernel}, g.jitter(40),
			handle, t.calls%4, 4, 0x7ffc10, 0, 5, t.calls/4%16)
	case g.random.IntN(16) == 0:
		size := int64(4096) << g.random.IntN(4)
		c := g.command(t, "clEnqueueWriteBuffer", format.Command{Bytes: size}, 300+size/16)
		g.call(t, format.Call{Function: g.b.Function("clEnqueueWriteBuffer"), Command: c.ID}, c.Enqueued-c.Enqueue,
			queue, 0xe0, 0, 0, uint64(size), 0x7f0000)
	default:
		c := format.Command{Kernel: t.kernel, SIMD: 32, Global: [3]int64{1024, 1, 1}, Local: [3]int64{64, 1, 1}}
		c = g.command(t, "clEnqueueNDRangeKernel", c, 600+int64(t.kernel%8)*200)
		g.call(t, format.Call{Function: g.launch, Command: c.ID, Kernel: t.kernel}, c.Enqueued-c.Enqueue,
			queue, handle, 1, 0, 0x7ffc20, 0x7ffc28, 0, 0, 0, 0, 0, 0, 9, 1024, 9, 64)
		t.kernel = 1 + uint32(g.random.IntN(g.Kernels))
	}
}

func (g *generator) command(t *thread, function string, c format.Command, duration int64) format.Command {
	c.Thread, c.Queue = t.id, t.id
	c.Enqueue, c.Enqueued = t.now, t.now+g.jitter(2000)
	queued := t.now + g.jitter(600)%1000
	submit := queued + g.jitter(500)
	start := max(submit+g.jitter(3000), t.idle+g.jitter(100))
	t.idle = start + g.jitter(duration)
	c.Seen = max(t.idle, c.Enqueued) + 1500
	if n := g.Header.DeviceSample; n > 1 && g.random.IntN(n) > 0 {
		c.Outcome = format.NotSampled
	} else {
		device := func(host int64) int64 { return DeviceEpoch + host + int64(float64(host)*g.Drift/1e6) }
		c.Queued, c.Submit = device(queued), device(submit)
		c.Start, c.End = device(start), device(t.idle)
		if n > 1 {
			c.Flags = format.Sampled
		}
	}
	c.ID = g.b.Command(function, c)
	t.pending++
	g.Events--
	return c
}
