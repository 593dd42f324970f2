package replay

import (
	"fmt"
	"slices"

	"ptitrace/format"
	"ptitrace/record/replay/cl"
	"ptitrace/record/replay/instrument/ptx"
	"ptitrace/record/replay/instrument/spirv"
	"ptitrace/record/replay/toolchain"
	"ptitrace/record/replay/worker"
)

// CacheAdvice tells how to make a program build from source.
const CacheAdvice = "If the binary came from a cache, turn that off and record again: " +
	"OPENCV_OPENCL_CACHE_ENABLE=0 for OpenCV, PYOPENCL_NO_CACHE=1 for PyOpenCL, SYCL_CACHE_PERSISTENT=0 for SYCL"

// adapt returns a captured program with the options' changes, in a form that the target takes.
func (o *Options) adapt(p worker.Program, captured format.Device, target *cl.Device) (worker.Program, error) {
	if o.Source != nil {
		if p.Form != worker.Source && p.Form != worker.Binary {
			p.Options = "" // they were not for a compiler of OpenCL C
		}
		p = worker.Program{Form: worker.Source, Code: o.Source, Options: p.Options}
	}
	if p.Form == worker.Binary && !isSame(*target, captured) {
		if module := spirv.Embedded(p.Code); module != nil {
			p.Form = worker.IL
			p.Code = module
		} else if !ptx.Is(p.Code) || !target.TakesPTX() {
			return p, fmt.Errorf("its program is a binary for another device, %s. %s", captured.Name, CacheAdvice)
		}
	}
	p = o.withBuildOptions(p)
	if p.Form == worker.IL {
		return toolchain.Loadable(p.Code, p.Options, target)
	}
	return p, nil
}

// withBuildOptions changes the options of what is compiled: for a linked program, those of its parts.
func (o *Options) withBuildOptions(p worker.Program) worker.Program {
	if p.Form == worker.Linked {
		p.Inputs = slices.Clone(p.Inputs)
		for i, input := range p.Inputs {
			p.Inputs[i] = o.withBuildOptions(input)
		}
		return p
	}
	if o.BuildOptions != nil {
		p.Options = *o.BuildOptions
	}
	if o.MoreOptions != "" {
		p.Options += " " + o.MoreOptions
	}
	return p
}
