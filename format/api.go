package format

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tinylib/msgp/msgp"
)

// API is the table of functions. A trace carries the table that it was
// recorded with, and its rows refer to functions by their index there.
type API struct {
	Functions []Function
}

// The APIs that a function can belong to.
const (
	OpenCL    = "opencl"
	LevelZero = "level-zero"
)

// The kinds of device command.
const (
	KernelCommand   = "kernel"
	TransferCommand = "transfer"
	OtherCommand    = "other"
)

// Function is one row of the table.
type Function struct {
	Name string `msgpack:"name"`
	API  string `msgpack:"api"`
	// Result is "status", "void", "ptr" or a type of object.
	Result string  `msgpack:"result"`
	Params []Param `msgpack:"params"`
	// Command is the kind of device command that it enqueues, if any.
	Command string `msgpack:"command"`
	// Waits is "always", or the parameter that makes it wait for the device.
	Waits string `msgpack:"waits"`

	// Meaning is what analyses go by. A trace does not hold it: its reader takes it from the built-in table.
	Meaning Meaning `msgpack:"-"`
	// Rules are the row's as they are written, for the generator of the wrappers. A trace does not hold them.
	Rules map[string]string `msgpack:"-"`

	values int
}

// Param is one parameter of a function.
type Param struct {
	Name string `msgpack:"name"`
	// Type is "u32", "i32", "u64", "size", "bool", "ptr", "ipc" or a type of object.
	Type string `msgpack:"type"`
	// Data is set for a pointer whose target is kept: "string", "bytes", or the
	// type of the elements.
	Data string `msgpack:"data"`
	// Enum names the family of constants that the value or the elements come from.
	Enum string `msgpack:"enum"`
	// Out is set if the driver writes the data.
	Out bool `msgpack:"out"`

	// Count is, for the generator, the number of elements as a C expression.
	// It is empty for a string and for a list of pairs that ends with 0.
	Count string `msgpack:"-"`
}

// Values is the length of Args.Values for a call of f.
func (f *Function) Values() int { return f.values }

// Param returns the index of the named parameter, or -1.
func (f *Function) Param(name string) int {
	return slices.IndexFunc(f.Params, func(p Param) bool { return p.Name == name })
}

// Lookup returns the index of the named function, or -1.
func (a *API) Lookup(name string) int {
	return slices.IndexFunc(a.Functions, func(f Function) bool { return f.Name == name })
}

// SizeOf returns the size in bytes of a Param's Type or of an element of its Data.
func SizeOf(typ string) int {
	switch typ {
	case "string", "bytes":
		return 1
	case "u32", "i32", "bool":
		return 4
	default:
		return 8
	}
}

func (a *API) countValues() error {
	if len(a.Functions) > 1<<12 {
		return errors.New("the API table has over 4096 functions")
	}
	for i := range a.Functions {
		if err := a.Functions[i].countValues(); err != nil {
			return err
		}
	}
	return nil
}

func (f *Function) countValues() error {
	f.values = len(f.Params) + 1
	for _, p := range f.Params {
		if p.Data != "" {
			f.values += 2
		}
	}
	if f.values > MaxValues {
		return fmt.Errorf("%q has too many parameters", f.Name)
	}
	return nil
}

// encode is written out because reflection would double the recorder's start-up time.
func (a *API) encode(b []byte) []byte {
	strs := func(pairs ...string) {
		for _, s := range pairs {
			b = msgp.AppendString(b, s)
		}
	}
	b = msgp.AppendArrayHeader(slices.Grow(b, 320*len(a.Functions)), uint32(len(a.Functions)))
	for _, f := range a.Functions {
		b = msgp.AppendMapHeader(b, 6)
		strs("name", f.Name, "api", f.API, "result", f.Result, "command", f.Command, "waits", f.Waits, "params")
		b = msgp.AppendArrayHeader(b, uint32(len(f.Params)))
		for _, p := range f.Params {
			b = msgp.AppendMapHeader(b, 5)
			strs("name", p.Name, "type", p.Type, "data", p.Data, "enum", p.Enum, "out")
			b = msgp.AppendBool(b, p.Out)
		}
	}
	return b
}

// lastAPI lets the traces of one release share one decoded table.
var lastAPI struct {
	sync.Mutex
	packed string
	api    *API
}

func (d *Decoder) api() (*API, error) {
	packed, err := d.packed("api")
	if err != nil {
		return nil, err
	}
	lastAPI.Lock()
	defer lastAPI.Unlock()
	if lastAPI.api == nil || lastAPI.packed != string(packed) {
		api := &API{}
		if err := d.unmarshal("api", &api.Functions); err != nil {
			return nil, err
		}
		if err := api.countValues(); err != nil {
			return nil, err
		}
		api.adoptMeanings()
		lastAPI.packed, lastAPI.api = string(packed), api
	}
	return lastAPI.api, nil
}
