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

// The values of Object.Change.
const (
	Created  = 1
	Released = -1
)
