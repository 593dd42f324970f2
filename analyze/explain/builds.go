package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/words"
	"ptitrace/format"
)

// buildTimes finds the call of each build.
type buildTimes struct {
	run *analyze.Run
	// ahead holds, by thread, the builds whose calls are still to come, in order.
	ahead map[uint32][]uint32
	calls []span
	// specialized is set if programs were given specialisation constants, which their content does not show.
	specialized bool
}

func (b *buildTimes) index(run *analyze.Run) {
	*b = buildTimes{run, map[uint32][]uint32{}, make([]span, len(run.Builds)), false}
	for i, build := range run.Builds[1:] {
		b.ahead[build.Thread] = append(b.ahead[build.Thread], uint32(i+1))
	}
	for _, builds := range b.ahead {
		slices.SortStableFunc(builds, func(x, y uint32) int { return cmp.Compare(run.Builds[x].Time, run.Builds[y].Time) })
	}
}

func (b *buildTimes) add(thread uint32, call span) {
	ahead := b.ahead[thread]
	for len(ahead) > 0 && b.run.Builds[ahead[0]].Time < call.from {
		ahead = ahead[1:]
	}
	if len(ahead) > 0 && b.run.Builds[ahead[0]].Time <= call.to {
		b.calls[ahead[0]], ahead = call, ahead[1:]
	}
	b.ahead[thread] = ahead
}

// recipe is all that decides what a build makes.
type recipe struct {
	function               uint16
	hash, options, headers string
}

type repeats struct {
	count, time int64
	build       *analyze.Build
}

// repeatedBuilds sums, by recipe, the builds that a process had already done for each of its devices.
func (p *pass) repeatedBuilds() map[recipe]*repeats {
	run := p.run
	devices := map[uint32]map[uint32]bool{}
	for _, q := range run.Queues {
		if devices[q.Process] == nil {
			devices[q.Process] = map[uint32]bool{}
		}
		devices[q.Process][q.Device] = true
	}
	type key struct {
		process uint32
		recipe
	}
	done, all := map[key]int{}, map[recipe]*repeats{}
	for i := range run.Builds {
		build, call := &run.Builds[i], p.builds.calls[i]
		program := &run.Programs[build.Program]
		if build.Failed || program.Hash == "" || p.builds.specialized && program.Origin == format.FromIL {
			continue
		}
		k := key{program.Process, recipe{function: build.Function, hash: program.Hash, options: build.Options}}
		for _, input := range build.Inputs {
			k.headers += run.Programs[input].Hash
		}
		if done[k]++; done[k] <= max(1, len(devices[program.Process])) || call.to == 0 || !p.counts(call.from) || !p.waited[build.Function].wanted {
			continue
		}
		if all[k.recipe] == nil {
			all[k.recipe] = &repeats{build: build}
		}
		all[k.recipe].count++
		all[k.recipe].time += call.to - call.from
	}
	return all
}

func (p *pass) repeatedBuild() Finding {
	f := Finding{
		Rule: "repeated-build", Basis: Measured,
		Message: "A process built a program again from the same source with the same options.",
		Fix:     "Build it once, and keep the program and its kernels for as long as they are needed.",
	}
	kernels := kernelsByProgram(p.run)
	for r, again := range p.repeatedBuilds() {
		if p.run.Filter.Kernel != nil && !slices.ContainsFunc(kernels[r.hash], func(op uint32) bool { return p.operations[op].wanted }) {
			continue
		}
		evidence := fmt.Sprintf("%s was repeated %s, %s each on average, first at %s",
			p.run.Functions[r.function].Name, words.Counted(again.count, "time"), show(again.time/again.count), show(again.build.Time))
		f.add(programName(p.run, r.hash, kernels[r.hash]), again.time, evidence)
	}
	return f
}

// kernelsByProgram lists the operations of each program, by its hash.
func kernelsByProgram(run *analyze.Run) map[string][]uint32 {
	kernels := map[string][]uint32{}
	for i, op := range run.Operations {
		if op.Kind == format.KernelCommand {
			kernels[op.Program] = append(kernels[op.Program], uint32(i))
		}
	}
	return kernels
}

// programName names a program as its author would: by its kernels.
func programName(run *analyze.Run, hash string, kernels []uint32) string {
	const most = 3
	var names []string
	for _, op := range kernels[:min(len(kernels), most)] {
		names = append(names, run.Label(op))
	}
	if len(kernels) > most {
		names = append(names, "...")
	}
	if names == nil {
		return strings.TrimSpace(fmt.Sprintf("program %.8s", hash))
	}
	return strings.Join(names, ", ")
}
