package instcount

import (
	"errors"
	"fmt"
	"path"

	"ptitrace/record/instrument"
	"ptitrace/record/instrument/ptx"
	"ptitrace/record/instrument/spirv"
	"ptitrace/record/replay"
	"ptitrace/record/replay/cl"
	"ptitrace/record/replay/toolchain"
	"ptitrace/record/replay/worker"
)

// Module is a program in an instruction set that can be rewritten.
type Module struct {
	// Set and From are as in format.InstCounts.
	Set, From string

	code    []byte
	options string
	device  *cl.Device
	// sources holds the program's files by the names that the line notes give them.
	sources map[string][]byte
}

// The instruction sets.
const (
	SPIRV = "SPIR-V"
	PTX   = "PTX"
)

// NewModule gets a program's PTX if that is what the device runs, or else its SPIR-V.
func NewModule(w *worker.Client, devices []cl.Device, device int, p worker.Program) (*Module, error) {
	m := &Module{Set: SPIRV, code: p.Code, options: p.Options, device: &devices[device]}
	switch {
	case m.device.TakesPTX():
		return m, m.getPTX(w, device, p)
	case !toolchain.TakesSPIRV(m.device):
		return nil, fmt.Errorf("%s runs neither SPIR-V, SPIR nor PTX", m.device.Name)
	case !m.device.Has("cl_khr_int64_base_atomics"):
		return nil, fmt.Errorf("%s has no 64-bit atomics for the counters", m.device.Name)
	case p.Form == worker.IL:
		m.From = "the program's own module"
	case p.Form == worker.Binary:
		if m.From, m.code = "the module inside the program's binary", spirv.Embedded(p.Code); m.code == nil {
			return nil, errOpaqueBinary
		}
	default:
		compiled, err := toolchain.Compile(p, m.device)
		if err != nil {
			return nil, err
		}
		m.From = "the source, compiled by " + compiled.Compiler
		m.code, m.options, m.sources = compiled.Code, compiled.Options, compiled.Sources
	}
	return m, nil
}

var errOpaqueBinary = errors.New("its program is known only as a binary that cannot be rewritten. " + replay.CacheAdvice)

// nvidiaSourceName is what NVIDIA's compiler calls a program's source in its line notes.
const nvidiaSourceName = "<kernel>"

func (m *Module) getPTX(w *worker.Client, device int, p worker.Program) (err error) {
	m.Set, m.From, m.options = PTX, "the program's binary", ""
	if p.Form != worker.Binary {
		m.From = "the driver's compiler"
		if p.Form == worker.Source {
			p.Options += " -nv-line-info"
			m.sources = map[string][]byte{nvidiaSourceName: p.Code}
		}
		if err := w.Build(device, p); err != nil {
			return err
		}
		if m.code, err = w.Binary(); err != nil {
			return err
		}
	}
	if !ptx.Is(m.code) {
		return errOpaqueBinary
	}
	return nil
}

// Plain returns the module as a program that the device can build.
func (m *Module) Plain() (worker.Program, error) { return m.loadable(m.code) }

// Counting returns the module with one kernel rewritten to count, for
// work-groups of up to groupSize work-items, or 0 if the driver chooses.
func (m *Module) Counting(kernel string, groupSize uint64) (k *instrument.Kernel, p worker.Program, err error) {
	if m.Set == PTX {
		k, err = ptx.Rewrite(m.code, kernel, groupSize)
	} else {
		k, err = spirv.Rewrite(m.code, kernel)
	}
	if err == nil {
		p, err = m.loadable(k.Module)
	}
	return k, p, err
}

func (m *Module) loadable(code []byte) (worker.Program, error) {
	if m.Set == PTX {
		return worker.Program{Form: worker.Binary, Code: code}, nil
	}
	return toolchain.Loadable(code, m.options, m.device)
}

// source returns a short name for a file in the line notes, and its text if the program holds it.
func (m *Module) source(file string) (name string, text []byte) {
	for _, name := range []string{path.Clean(file), path.Base(file)} {
		if text, ok := m.sources[name]; ok {
			return name, text
		}
	}
	return file, nil
}
