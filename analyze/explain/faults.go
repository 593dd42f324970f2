package explain

import (
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/failures"
	"ptitrace/analyze/leaks"
	"ptitrace/analyze/words"
	"ptitrace/format"
)

// isProbe reports whether a failure is the usual way to learn that a device or a feature is not there.
func isProbe(function, status string) bool {
	if !strings.Contains(function, "Get") && !strings.HasPrefix(function, "zeInit") {
		return false
	}
	return containsAny(status, "NOT_FOUND", "NOT_AVAILABLE", "UNSUPPORTED", "UNINITIALIZED") && !strings.Contains(status, "PROFILING") ||
		containsAny(function, "DeviceInfo", "PlatformInfo") && status == "CL_INVALID_VALUE"
}

func (e *Explanation) apiErrors(failing map[chunkKey]bool) (Finding, error) {
	f := Finding{
		Rule: "api-errors", Basis: Measured,
		Message: "Calls failed. What they were asked to do was not done, so results may be wrong and times too good.",
		Fix:     "Check the result of each of these calls, and mend the earliest first. ptian log --errors lists them with their arguments.",
	}
	groups, err := failures.FindIn(e.Run, func(t *analyze.Trace, chunk int) bool { return failing[chunkKey{t, chunk}] })
	var probes int64
	for _, g := range groups {
		name := e.Run.Functions[g.Function].Name
		if isProbe(name, g.Error) {
			probes += g.Calls
			continue
		}
		evidence := fmt.Sprintf("returned %s %s", g.Error, words.Counted(g.Calls, "time"))
		if g.Operation != 0 {
			evidence += " for " + e.Run.Label(g.Operation)
		}
		f.add(name, g.TotalNS, evidence+", first at "+show(g.First))
	}
	if probes > 0 {
		e.remark("%s only asked for a device or a feature that is not there; ptian log --errors lists failed calls", words.Counted(probes, "failed call"))
	}
	return f, err
}

// BuildLog is what the compiler said of a build that failed.
type BuildLog struct {
	Function string `json:"function"`
	TimeNS   int64  `json:"time_ns"`
	Options  string `json:"options"`
	Log      string `json:"log"`
}

// mostLogs bounds the logs that are shown.
const mostLogs = 5

func (e *Explanation) readBuildLogs(window span) {
	shown, left := map[string]bool{}, 0
	for i := range e.Run.Builds {
		b := &e.Run.Builds[i]
		program, function := &e.Run.Programs[b.Program], e.Run.Functions[b.Function].Name
		filter, key := &e.Run.Filter, program.Hash+b.Options
		if !b.Failed || shown[key] || b.Time < window.from || b.Time > window.to || filter.Kernel != nil ||
			!filter.KeepsProcess(&e.Run.Processes[e.Run.Threads[b.Thread].Process]) || filter.Function != nil && !filter.Function.MatchString(function) {
			continue
		}
		if shown[key] = true; len(e.BuildLogs) == mostLogs {
			left++
			continue
		}
		e.BuildLogs = append(e.BuildLogs, BuildLog{function, b.Time, b.Options, failures.BuildLog(b)})
	}
	if left > 0 {
		e.remark("%s failed; ptian dump writes every log", words.Counted(left, "more build"))
	}
}

// anyLeak tells leaks from what a library sets up once and keeps until exit: a
// context, its queues and programs, and a small pool of the buffers that it has used.
func anyLeak(groups []leaks.Group) bool {
	keepsContext := slices.ContainsFunc(groups, func(g leaks.Group) bool { return g.Type == format.ContextObject })
	return slices.ContainsFunc(groups, func(g leaks.Group) bool {
		return !keepsContext || isMemory(g.Type) && 10*g.Count > g.Created || g.Count >= manyCommands && g.Type != format.ProgramObject
	})
}

func (e *Explanation) leaks() (Finding, error) {
	f := Finding{
		Rule: "leaks", Basis: NoTime,
		Message: "Objects were never released. They hold memory until the process ends.",
		Fix:     "Release each when it is no longer needed. ptian leaks says when each was created.",
	}
	if e.Run.Filter.Kernel != nil || e.Run.Filter.Function != nil {
		return f, nil
	}
	found, err := leaks.Find(e.Run)
	if err != nil {
		return f, err
	}
	if !anyLeak(found.Leaks) {
		var held int64
		for _, g := range found.Leaks {
			held += g.Count
		}
		if held > 0 {
			e.remark("%s stayed alive until exit, as a context and its caches may; ptian leaks lists them", words.Counted(held, "object"))
		}
		return f, nil
	}
	for _, g := range found.Leaks {
		evidence := fmt.Sprintf("%s of %s never released", words.Count.Show(g.Count), words.Counted(g.Created, g.Type.String()+" object"))
		if g.Bytes > 0 {
			evidence += ", holding " + words.Bytes.Show(g.Bytes)
		}
		f.add(e.Run.Functions[g.Function].Name, 0, evidence)
	}
	return f, nil
}
