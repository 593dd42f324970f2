package explain

import (
	"slices"
	"strings"

	"ptitrace/analyze/kernelargs"
	"ptitrace/format"
)

// none is the index of a parameter that a function lacks.
const none = -1

// role is what a function means to the analysis. It is worked out from the API
// table, so that OpenCL and Level Zero look the same from here on. Its ints
// are the indexes of parameters.
type role struct {
	// orders is set if any of the next five fields is.
	orders bool
	// waits is set if it can wait for the device: always, or if blocking is true.
	waits    bool
	blocking int
	// queue is the queue or command list that it acts on. signal is the event or
	// fence that will tell of its end, and awaited those that it or its command waits for.
	queue, signal, awaited int

	builds, specializes bool
	// manages is set if it makes or frees memory.
	manages bool

	// The rest is for following uploads. A sub-buffer has a parent.
	kernelargs.Use
	flags, parent int
	// obscures is set if kernels may from then on reach memory that is not an argument of a launch.
	obscures bool
	// target is the memory that it writes, and host the host's memory that it reads or fills.
	// size is set for a copy of one range.
	target, host, offset, size int
	downloads                  bool
}

func containsAny(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s, word) })
}

// paramNamed returns the first parameter that has one of these names.
func paramNamed(f *format.Function, names ...string) int {
	return slices.IndexFunc(f.Params, func(p format.Param) bool { return slices.Contains(names, p.Name) })
}

var noRole = role{
	blocking: none, queue: none, signal: none, awaited: none, flags: none, parent: none,
	target: none, host: none, offset: none, size: none,
}

// Builds reports whether a function compiles or links a program.
func Builds(f *format.Function) bool {
	return containsAny(f.Name, "BuildProgram", "CompileProgram", "LinkProgram", "zeModuleCreate", "zeModuleDynamicLink")
}

func roleOf(f *format.Function) role {
	r := noRole
	r.waits, r.blocking = f.Waits != "", f.Param(f.Waits)
	if r.waits || f.Command != "" || containsAny(f.Name, "Append", "ExecuteCommandLists") {
		r.findOrdering(f)
	}
	r.orders, r.builds = r.waits || r.queue != none, Builds(f)
	r.specializes = strings.Contains(f.Name, "SpecializationConstant")
	r.findMemory(f)
	return r
}

func (r *role) findOrdering(f *format.Function) {
	if len(f.Params) > 0 && (f.Params[0].Type == "queue" || f.Params[0].Type == "commands") {
		r.queue = 0
	}
	r.awaited = paramNamed(f, "eventList", "eventWaitList", "phWaitEvents", "phEvents")
	switch own := paramNamed(f, "event", "hSignalEvent", "hEvent", "hFence"); {
	case r.queue == none && r.waits && own != none:
		r.awaited = own
	case !strings.Contains(f.Name, "Reset"):
		r.signal = own
	}
}

func (r *role) findMemory(f *format.Function) {
	namesMemory := func(typ string) bool { return typ == "mem" || typ == "allocation" }
	makes := namesMemory(f.Result) || slices.ContainsFunc(f.Params, func(p format.Param) bool { return p.Out && namesMemory(p.Data) })
	frees := len(f.Params) > 0 && f.Command == "" && containsAny(f.Name, "Release", "Free", "Destroy") &&
		slices.ContainsFunc(f.Params, func(p format.Param) bool { return namesMemory(p.Type) })
	r.manages, r.Use = makes || frees, kernelargs.UseOf(f)
	// A device pointer is an address in some buffer, and the trace does not say in which.
	r.obscures = containsAny(f.Name, "SetKernelExecInfo", "SetIndirectAccess", "CloneKernel", "clCommand",
		"WithArguments", "NativeKernel", "KernelsIndirect", "SetKernelArgDevicePointer")
	switch {
	case f.Result == "mem":
		r.flags, r.parent = f.Param("flags"), f.Param("buffer")
	case f.Command != format.TransferCommand:
	case strings.Contains(f.Name, "EnqueueRead"):
		r.downloads, r.host = true, f.Param("ptr")
	case f.Name == "clEnqueueWriteBuffer":
		r.target, r.host, r.offset, r.size = f.Param("buffer"), f.Param("ptr"), f.Param("offset"), f.Param("cb")
	default:
		r.downloads = containsAny(f.Name, "Map", "ToMemory")
		r.target = paramNamed(f, "dstBuffer", "dstImage", "dstPtr", "dstptr", "hDstImage", "buffer", "image", "svmPtr", "ptr")
		if r.size = f.Param("size"); r.size != none {
			r.host = paramNamed(f, "srcPtr", "srcptr")
		}
	}
}
