package format

// ObjectType is the kind of an API object, the same for every API.
type ObjectType uint8

// The types of object.
const (
	NoObject ObjectType = iota
	PlatformObject
	DeviceObject
	ContextObject
	QueueObject
	MemoryObject
	ProgramObject
	KernelObject
	EventObject
	SamplerObject
	CommandListObject
	AllocationObject
	OtherObject
)

// ObjectTypes names the types, in order. The API table uses these names.
var ObjectTypes = []string{
	"", "platform", "device", "context", "queue", "mem", "program", "kernel",
	"event", "sampler", "commands", "allocation", "object",
}

func (t ObjectType) String() string {
	if int(t) < len(ObjectTypes) {
		return ObjectTypes[t]
	}
	return ObjectTypes[OtherObject]
}

// Object is one row of Objects: an object was created, or the program dropped
// its last reference to it. Both rows carry the same ID, type and size.
type Object struct {
	Time int64
	// ID is unique within the trace, though handles are reused.
	ID     int64
	Handle uint64
	// Size is the memory that the object owns: 0 for a view of another's.
	Size   int64
	Thread uint32
	// Function is the call that created or released it.
	Function uint16
	Type     ObjectType
	// Change is Created or Released.
	Change int32
}

// The values of Object.Change.
const (
	Created  = 1
	Released = -1
)

// Objects holds the lives of objects by column. Rows are written whether
// collection is on or off; only events made while it is off have none.
type Objects struct {
	Time, ID, Size []int64
	Handle         []uint64
	Thread         []uint32
	Function       []uint16
	Type           []ObjectType
	Change         []int32
}

// Len is the number of rows.
func (t *Objects) Len() int { return len(t.Time) }

func (t *Objects) columns() []column {
	return []column{
		col("time", delta, &t.Time),
		col("id", delta, &t.ID),
		col("handle", delta, &t.Handle),
		col("size", runs, &t.Size),
		col("thread", runs, &t.Thread),
		col("function", runs, &t.Function),
		col("type", runs, &t.Type),
		col("change", runs, &t.Change),
	}
}
