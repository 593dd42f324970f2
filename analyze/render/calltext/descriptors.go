package calltext

import "strings"

// field is a member of a Level Zero descriptor that is worth showing.
type field struct {
	name         string
	offset, size int
	family       string
}

// descriptors has the members after stype and pNext, by the family that the API table gives the parameter.
var descriptors = map[string][]field{
	"ze_init_driver_type_desc": {{"flags", 16, 4, "ze_init_driver_type_flags"}},
	"ze_context_desc":          {{"flags", 16, 4, ""}},
	"ze_command_queue_desc": {
		{"ordinal", 16, 4, ""}, {"index", 20, 4, ""}, {"flags", 24, 4, "ze_command_queue_flags"},
		{"mode", 28, 4, "ze_command_queue_mode"}, {"priority", 32, 4, "ze_command_queue_priority"},
	},
	"ze_command_list_desc": {{"commandQueueGroupOrdinal", 16, 4, ""}, {"flags", 20, 4, "ze_command_list_flags"}},
	"ze_event_pool_desc":   {{"flags", 16, 4, "ze_event_pool_flags"}, {"count", 20, 4, ""}},
	"ze_event_desc":        {{"index", 16, 4, ""}, {"signal", 20, 4, "ze_event_scope_flags"}, {"wait", 24, 4, "ze_event_scope_flags"}},
	"ze_event_counter_based_desc": {
		{"flags", 16, 4, "ze_event_counter_based_flags"},
		{"signal", 20, 4, "ze_event_scope_flags"}, {"wait", 24, 4, "ze_event_scope_flags"},
	},
	"ze_fence_desc":            {{"flags", 16, 4, ""}},
	"ze_device_mem_alloc_desc": {{"flags", 16, 4, ""}, {"ordinal", 20, 4, ""}},
	"ze_host_mem_alloc_desc":   {{"flags", 16, 4, ""}},
	"ze_memory_free_ext_desc":  {{"freePolicy", 16, 4, ""}},
	"ze_physical_mem_desc":     {{"flags", 16, 4, ""}, {"size", 24, 8, ""}},
	"ze_image_desc": {
		{"flags", 16, 4, ""}, {"type", 20, 4, "ze_image_type"}, {"format.layout", 24, 4, ""}, {"format.type", 28, 4, ""},
		{"width", 48, 8, ""}, {"height", 56, 4, ""}, {"depth", 60, 4, ""}, {"arraylevels", 64, 4, ""}, {"miplevels", 68, 4, ""},
	},
	"ze_sampler_desc": {{"addressMode", 16, 4, ""}, {"filterMode", 20, 4, ""}, {"isNormalized", 24, 1, ""}},
	"ze_module_desc": {
		{"format", 16, 4, "ze_module_format"}, {"inputSize", 24, 8, ""},
		{"pInputModule", 32, 8, ""}, {"pBuildFlags", 40, 8, ""}, {"pConstants", 48, 8, ""},
	},
	"ze_kernel_desc": {{"flags", 16, 4, ""}, {"pKernelName", 24, 8, ""}},
}

var nextField = field{"pNext", 8, 8, ""}

// appendDescriptor spells a descriptor's members, and pNext if it is set.
func appendDescriptor(text, data []byte, fields []field) []byte {
	start := len(text)
	for i := range len(fields) + 1 {
		f := nextField
		if i < len(fields) {
			f = fields[i]
		}
		if f.offset+f.size > len(data) {
			continue
		}
		v := littleEndian(data[f.offset:][:f.size])
		if f == nextField && v == 0 {
			continue
		}
		if len(text) > start {
			text = append(text, ", "...)
		}
		var named bool
		switch text, named = families()[f.family].appendName(append(append(text, f.name...), " = "...), v); {
		case named:
		case f.size == 8 && strings.HasPrefix(f.name, "p"):
			text = asPointer.append(text, v)
		default:
			text = asUnsigned.append(text, v)
		}
	}
	return text
}
