// Package kernelargs knows which calls in a trace set and use kernels' arguments.
package kernelargs

import (
	"slices"

	"ptitrace/format"
)

// MostArguments is far more than any driver gives a kernel.
const MostArguments = 4096

// Role is what a function does to the arguments of the kernel that it names.
type Role uint8

// The roles.
const (
	Bystander Role = iota
	SetsValue
	SetsPointer
	Launches
	// LaunchesWithOwn passes arguments that the trace does not hold.
	LaunchesWithOwn
	Clones
)

var roles = map[string]Role{
	"clSetKernelArg": SetsValue, "zeKernelSetArgumentValue": SetsValue,
	"clSetKernelArgSVMPointer": SetsPointer, "clSetKernelArgMemPointerINTEL": SetsPointer,
	"clSetKernelArgSVMPointerARM": SetsPointer, "clSetKernelArgDevicePointerEXT": SetsPointer,
	"zeCommandListAppendLaunchKernelWithArguments": LaunchesWithOwn, "clCloneKernel": Clones,
}

// Use is a function's role, and where among a call's values the kernel object and the result are.
type Use struct {
	Role           Role
	Handle, Result int
}

// The values of a call that sets an argument: (kernel, index, size, pointer to the value), or (kernel, index, pointer).
const (
	indexAt, sizeAt, pointerAt, keptAt, dataAt = 1, 2, 3, 5, 6
	addressAt                                  = 2
)

// UseOf says what a function does.
func UseOf(f *format.Function) Use {
	u := Use{roles[f.Name], slices.IndexFunc(f.Params, func(p format.Param) bool { return p.Type == "kernel" }), len(f.Params)}
	if u.Role == Bystander && f.Command == format.KernelCommand {
		u.Role = Launches
	}
	// The table comes from the trace, and need not be the one that the roles were written for.
	if u.Handle < 0 || u.Role == SetsPointer && len(f.Params) != addressAt+1 ||
		u.Role == SetsValue && (len(f.Params) != pointerAt+1 || f.Values() != dataAt+1) {
		return Use{}
	}
	return u
}

// Sets reports whether the function sets an argument.
func (u Use) Sets() bool { return u.Role-SetsValue <= SetsPointer-SetsValue }

// Two sizes stand for something else.
const (
	// Unknown is that of a value that the trace does not hold.
	Unknown = 0
	// LocalMemory is that of an argument that has no value but a size, which is given in its place.
	LocalMemory = -1
)

// Setting reads a call of a function that sets an argument. A value of more than format.ShortData bytes is the call's long data.
func (u Use) Setting(values []uint64) (index uint64, size int, value uint64) {
	index = values[indexAt]
	switch {
	case u.Role == SetsPointer:
		return index, 8, values[addressAt]
	case values[keptAt] > 1:
		return index, int(values[keptAt] - 1), values[dataAt]
	case values[pointerAt] != 0:
		return index, Unknown, 0
	case values[sizeAt] == 8:
		// A null buffer, or else local memory of a pointer's size.
		return index, 8, 0
	default:
		return index, LocalMemory, values[sizeAt]
	}
}
