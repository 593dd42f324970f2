package calltext

// field is a member of a descriptor that is worth showing.
type field struct {
	name         string
	offset, size int
	family       string
}

// pointer stands in place of a family for a member that is an address or a handle.
const pointer = "pointer"

// descriptors has the members, by the family that the API table gives the parameter.
// Level Zero's stype and pNext are not listed.
var descriptors = map[string][]field{
	"cl_image_desc": {
		{"image_type", 0, 4, "opencl"}, {"image_width", 8, 8, ""}, {"image_height", 16, 8, ""},
		{"image_depth", 24, 8, ""}, {"image_array_size", 32, 8, ""}, {"image_row_pitch", 40, 8, ""},
		{"image_slice_pitch", 48, 8, ""}, {"num_mip_levels", 56, 4, ""}, {"num_samples", 60, 4, ""},
		{"mem_object", 64, 8, pointer},
	},
	"ze_init_driver_type_desc": {{"flags", 16, 4, "ze_init_driver_type_flags"}},
	"ze_context_desc":          {{"flags", 16, 4, ""}},
	"ze_command_queue_desc": {
		{"ordinal", 16, 4, ""}, {"index", 20, 4, ""}, {"flags", 24, 4, "ze_command_queue_flags"},
		{"mode", 28, 4, "ze_command_queue_mode"}, {"priority", 32, 4, "ze_command_queue_priority"},
	},
	"ze_command_list_desc": {{"commandQueueGroupOrdinal", 16, 4, ""}, {"flags", 20, 4, "ze_command_list_flags"}},
	"ze_event_pool_desc":   {{"flags", 16, 4, "ze_event_pool_flags"}, {"count", 20, 4, ""}},
	"ze_event_desc": {
		{"index", 16, 4, ""}, {"signal", 20, 4, "ze_event_scope_flags"}, {"wait", 24, 4, "ze_event_scope_flags"},
	},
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
		{"flags", 16, 4, ""}, {"type", 20, 4, "ze_image_type"},
		{"format.layout", 24, 4, ""}, {"format.type", 28, 4, ""},
		{"width", 48, 8, ""}, {"height", 56, 4, ""}, {"depth", 60, 4, ""},
		{"arraylevels", 64, 4, ""}, {"miplevels", 68, 4, ""},
	},
	"ze_sampler_desc": {{"addressMode", 16, 4, ""}, {"filterMode", 20, 4, ""}, {"isNormalized", 24, 1, ""}},
	"ze_module_desc": {
		{"format", 16, 4, "ze_module_format"}, {"inputSize", 24, 8, ""},
		{"pInputModule", 32, 8, pointer}, {"pBuildFlags", 40, 8, pointer}, {"pConstants", 48, 8, pointer},
	},
	"ze_kernel_desc": {{"flags", 16, 4, ""}, {"pKernelName", 24, 8, pointer}},
}

var nextField = field{"pNext", 8, 8, pointer}

// appendDescriptor spells the members of a descriptor of some family, and if it is chained
// its pNext, where that is set.
func appendDescriptor(text, data []byte, family string, chained bool) []byte {
	start, fields := len(text), descriptors[family]
	count := len(fields)
	if chained {
		count++
	}
	for i := range count {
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
		switch text, named = familyNamed(f.family).appendName(append(append(text, f.name...), " = "...), v); {
		case named:
		case f.family == pointer:
			text = asPointer.append(text, v)
		default:
			text = asUnsigned.append(text, v)
		}
	}
	return text
}
