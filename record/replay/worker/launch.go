package worker

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"ptitrace/format"
	"ptitrace/record/replay/cl"
)

// loadedLaunch is a kernel with its arguments set.
type loadedLaunch struct {
	*format.Launch
	q        *cl.Queue
	contents [][]byte
	kernel   cl.Handle
	memory   []memory
	cleanups []func()
	// precompiled is set if the program is not made from source, and so cannot have been edited.
	precompiled bool
}

// memory is a region on the device.
type memory struct {
	storage format.Storage
	handle  cl.Handle
	image   *format.Image // for StorageImage
}

// own returns a function that passes on the results of creating an object, and has that released with the launch.
func (l *loadedLaunch) own(kind string) func(cl.Handle, error) (cl.Handle, error) {
	return func(object cl.Handle, err error) (cl.Handle, error) {
		if err == nil {
			l.cleanups = append(l.cleanups, func() { l.q.Release(kind, object) })
		}
		return object, err
	}
}

func (l *loadedLaunch) release() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

func (l *loadedLaunch) load(program cl.Handle) (err error) {
	l.kernel, err = l.own("Kernel")(l.q.Kernel(program, l.Kernel))
	if err != nil {
		return err
	}
	if n := l.q.ArgCount(l.kernel); n != len(l.Args) {
		return fmt.Errorf("the kernel takes %d arguments, and the launch has %d", n, len(l.Args))
	}
	for i := range l.Regions {
		m, err := l.allocate(i)
		if err != nil {
			return err
		}
		l.memory = append(l.memory, m)
	}
	for i, arg := range l.Args {
		if err := l.set(i, arg); err != nil {
			return fmt.Errorf("%s: %w", l.ArgLabel(i), err)
		}
	}
	return nil
}

// allocate makes a region as what it was in the program, if the device allows.
// A buffer replaces SVM on a device that has none, and SVM replaces a buffer whose sub-buffers would be misaligned.
func (l *loadedLaunch) allocate(index int) (m memory, err error) {
	region := l.Regions[index]
	device := l.q.Device
	var needsBuffer, needsPointer bool
	for i, arg := range l.Args {
		if arg.Passed != format.PassedMemory || arg.Region != index {
			continue
		}
		if arg.Image != nil {
			m.image = arg.Image
			needsBuffer = true
		}
		needsPointer = needsPointer || arg.Offset%device.Alignment != 0
		if needsPointer && (needsBuffer || !device.HasSVM) {
			return m, fmt.Errorf("%s shares memory at an offset that is not a multiple of this device's %d bytes",
				l.ArgLabel(i), device.Alignment)
		}
	}
	switch {
	case region.Storage == format.StorageImage && m.image != nil:
		m.storage = format.StorageImage
		m.handle, err = l.own("MemObject")(l.q.Image(m.image, 0))
	case needsPointer, region.Storage == format.StoragePointer && device.HasSVM && !needsBuffer:
		m.storage = format.StoragePointer
		m.handle, err = l.q.SVM(region.Size)
		if err == nil {
			l.cleanups = append(l.cleanups, func() { l.q.FreeSVM(m.handle) })
		}
	default:
		m.storage = format.StorageBuffer
		m.handle, err = l.own("MemObject")(l.q.Buffer(region.Size))
	}
	return m, err
}

func (l *loadedLaunch) set(i int, arg format.LaunchArg) error {
	switch arg.Passed {
	case format.PassedValue:
		return l.setValue(i, arg.Value)
	case format.PassedSize:
		return l.q.SetValue(l.kernel, i, arg.Size, nil)
	case format.PassedSampler:
		sampler, err := l.own("Sampler")(l.q.Sampler(arg.Sampler))
		if err != nil {
			return err
		}
		return l.q.SetObject(l.kernel, i, sampler)
	case format.PassedMemory:
		return l.setMemory(i, arg, l.memory[arg.Region])
	default:
		return fmt.Errorf("cannot pass an argument of kind %q", arg.Passed)
	}
}

// longestValue is the most that a driver is known to take for all of a kernel's arguments.
const longestValue = 32 << 10

// setValue pads a value with zeros until the driver takes its size. Intel's Level Zero driver
// gives the size of an argument without the end that the kernel never reads.
func (l *loadedLaunch) setValue(i int, value []byte) error {
	for value = slices.Clone(value); ; value = append(value, 0) {
		err := l.q.SetValue(l.kernel, i, uint64(len(value)), value)
		refusal, _ := errors.AsType[cl.Error](err)
		if refusal.Status != cl.InvalidArgSize || !l.precompiled || len(value) >= longestValue {
			return err
		}
	}
}

func (l *loadedLaunch) setMemory(i int, arg format.LaunchArg, m memory) (err error) {
	if m.storage == format.StoragePointer {
		return l.q.SetPointer(l.kernel, i, m.handle+cl.Handle(arg.Offset))
	}
	object := m.handle
	if m.storage == format.StorageBuffer && arg.Offset > 0 {
		object, err = l.own("MemObject")(l.q.SubBuffer(object, arg.Offset, arg.Size))
	}
	if m.storage == format.StorageBuffer && arg.Image != nil && err == nil {
		object, err = l.own("MemObject")(l.q.Image(arg.Image, object))
	}
	if err != nil {
		return err
	}
	return l.q.SetObject(l.kernel, i, object)
}

// run restores the memory first, so that every repeat does the same work.
func (l *loadedLaunch) run() (time.Duration, error) {
	for i, m := range l.memory {
		var err error
		switch m.storage {
		case format.StorageBuffer:
			err = l.q.WriteBuffer(m.handle, l.contents[i])
		case format.StoragePointer:
			err = l.q.WriteSVM(m.handle, l.contents[i])
		case format.StorageImage:
			err = l.q.WriteImage(m.handle, m.image.Extent, l.contents[i])
		}
		if err != nil {
			return 0, err
		}
	}
	return l.q.Run(l.kernel, l.Offset, l.Global, l.Local)
}

func (l *loadedLaunch) read(region int) ([]byte, error) {
	m := l.memory[region]
	data := make([]byte, l.Regions[region].Size)
	switch m.storage {
	case format.StoragePointer:
		return data, l.q.ReadSVM(m.handle, data)
	case format.StorageImage:
		return data, l.q.ReadImage(m.handle, m.image.Extent, data)
	default:
		return data, l.q.ReadBuffer(m.handle, data)
	}
}
