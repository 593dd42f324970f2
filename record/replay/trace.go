package replay

import (
	"errors"
	"fmt"
	"io"
	"os"

	"ptitrace/format"
	"ptitrace/record/replay/instrument/spirv"
	"ptitrace/record/replay/worker"
)

// Trace is the part of a trace that a replay needs.
type Trace struct {
	format.Captures
	io.Closer
	// Memory reads the memory of Launches.
	Memory format.RegionReader
	// Damage lists what could not be read.
	Damage []error

	reader  *format.Reader
	decoder format.Decoder

	devices  map[uint32]format.Device
	programs map[uint32]format.Program
	kernels  map[uint32]format.Kernel
	builds   map[uint32]format.Build
	deviceOf map[uint32]uint32 // by queue
	// buildsOf lists the successful builds of each program.
	buildsOf map[uint32][]format.Build
	recipes  map[Built]worker.Program
}

// OpenTrace indexes a trace, which need not have ended yet. Close must follow.
func OpenTrace(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var t *Trace
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("a replay needs a trace in a regular file")
	}
	if err == nil {
		t, err = readTrace(file, info.Size())
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if t.Closer = file; !t.reader.Ended {
		t.Damage = append(t.Damage, errors.New("the trace has no end: it is still being recorded or was cut off"))
	}
	return t, nil
}

func readTrace(file io.ReaderAt, size int64) (*Trace, error) {
	r, err := format.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	t := &Trace{
		reader: r, devices: map[uint32]format.Device{}, programs: map[uint32]format.Program{},
		kernels: map[uint32]format.Kernel{}, builds: map[uint32]format.Build{}, buildsOf: map[uint32][]format.Build{},
		deviceOf: map[uint32]uint32{}, recipes: map[Built]worker.Program{},
	}
	t.Memory.Blob = func(blob format.Blob) ([]byte, error) { return t.decoder.Blob(r, blob) }
	t.Captures, t.Damage = format.ReadCaptures(r)
	for _, damage := range r.Damage {
		t.Damage = append(t.Damage, damage)
	}
	for _, chunk := range r.Chunks {
		if chunk.Kind != format.KindDescriptions {
			continue
		}
		if err := t.describe(chunk); err != nil {
			t.Damage = append(t.Damage, err)
		}
	}
	return t, nil
}

func (t *Trace) describe(chunk format.Chunk) error {
	var d format.Descriptions
	if err := t.decoder.Load(t.reader, chunk); err != nil {
		return err
	}
	if err := t.decoder.Record(&d); err != nil {
		return err
	}
	for _, device := range d.Devices {
		t.devices[device.ID] = device
	}
	for _, queue := range d.Queues {
		t.deviceOf[queue.ID] = queue.Device
	}
	for _, program := range d.Programs {
		t.programs[program.ID] = program
	}
	for _, kernel := range d.Kernels {
		t.kernels[kernel.ID] = kernel
	}
	for _, build := range d.Builds {
		if t.builds[build.ID] = build; !build.Failed {
			t.buildsOf[build.Program] = append(t.buildsOf[build.Program], build)
		}
	}
	return nil
}

// Device returns the device that a capture's Device names.
func (t *Trace) Device(id uint32) format.Device { return t.devices[id] }

// Launched identifies the launches of one kernel on one device.
type Launched struct{ Kernel, Device uint32 }

// CountLaunches counts the commands that ran each kernel.
func (t *Trace) CountLaunches() (map[Launched]int, error) {
	counts := map[Launched]int{}
	var commands format.Commands
	for _, chunk := range t.reader.Chunks {
		if chunk.Kind != format.KindCommands {
			continue
		}
		if err := t.decoder.Load(t.reader, chunk); err != nil {
			return nil, err
		}
		if err := t.decoder.Table(&commands, "kernel", "queue"); err != nil {
			return nil, err
		}
		for row, kernel := range commands.Kernel {
			counts[Launched{kernel, t.deviceOf[commands.Queue[row]]}]++
		}
	}
	return counts, nil
}

// Built identifies one build of one program.
type Built struct{ program, build uint32 }

// BuildOf returns the build that a kernel comes from. Thousands may share one.
func (t *Trace) BuildOf(kernelID uint32) Built {
	return Built{t.kernels[kernelID].Program, t.kernels[kernelID].Build}
}

// Program returns the recipe for the program of a kernel. Its slices and maps are shared.
func (t *Trace) Program(kernelID uint32) (p worker.Program, err error) {
	of, budget := t.BuildOf(kernelID), maxParts
	p, known := t.recipes[of]
	if !known {
		if p, err = t.recipe(of.program, t.builds[of.build], &budget); err == nil {
			t.recipes[of] = p
		}
	}
	return p, err
}

// maxParts bounds the programs that one is linked from, and so ends a cycle in a damaged trace.
const maxParts = 4096

var forms = map[format.Origin]worker.Form{
	format.FromSource: worker.Source, format.FromIL: worker.IL, format.FromBinary: worker.Binary, format.FromLink: worker.Linked,
}

func (t *Trace) recipe(id uint32, build format.Build, budget *int) (p worker.Program, err error) {
	program, described := t.programs[id]
	form, rebuildable := forms[program.Origin]
	switch *budget--; {
	case !described:
		return p, errors.New("the trace does not hold its program")
	case !rebuildable:
		return p, errors.New("it is built into its device")
	case *budget < 0:
		return p, fmt.Errorf("its program is linked from more than %d parts", maxParts)
	}
	p = worker.Program{Form: form, Options: build.Options, Headers: map[string]string{}}
	if p.Code, err = t.decoder.Blob(t.reader, program.Content); err != nil {
		return p, err
	}
	constants := map[uint32][]byte{}
	for _, constant := range t.Constants {
		if constant.Program == id && form == worker.IL {
			constants[constant.ID] = constant.Value
		}
	}
	if p.Code, err = spirv.Specialize(p.Code, constants); err != nil {
		return p, err
	}
	for i, input := range build.Inputs {
		part, err := t.recipe(input, t.lastBuild(input, build.Time), budget)
		if err != nil {
			return p, err
		}
		if i < len(build.HeaderNames) {
			p.Headers[build.HeaderNames[i]] = string(part.Code)
		} else {
			p.Inputs = append(p.Inputs, part)
		}
	}
	return p, nil
}

// lastBuild returns the build of a program that was in force at a time, if there was one.
func (t *Trace) lastBuild(program uint32, at int64) (last format.Build) {
	for _, build := range t.buildsOf[program] {
		if build.Time <= at && build.Time >= last.Time {
			last = build
		}
	}
	return last
}
