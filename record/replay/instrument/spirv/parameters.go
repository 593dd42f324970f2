package spirv

import (
	"fmt"
	"strings"

	"ptitrace/format"
)

// Parameters describes the parameters of each kernel of a module, and of none if
// data is no module. SPIR-V's integer types have no sign: unless the module also
// lists the C types, they are given as signed, except for bytes.
func Parameters(data []byte) map[string][]format.Parameter {
	m, err := parse(data)
	if err != nil {
		return nil
	}
	declared := map[string][]string{}
	for _, in := range m.globals {
		if in.op != opString {
			continue
		}
		if rest, ok := strings.CutPrefix(m.names[in.operands[0]], "kernel_arg_type."); ok {
			kernel, list, _ := strings.Cut(rest, ".")
			declared[kernel] = strings.Split(strings.TrimSuffix(list, ","), ",")
		}
	}
	kernels := map[string][]format.Parameter{}
	for kernel := range m.entryPoints {
		if _, body, err := m.kernel(kernel); err == nil {
			kernels[kernel] = m.parameters(body, declared[kernel])
		}
	}
	return kernels
}

func (m *module) parameters(body int, declared []string) []format.Parameter {
	head := m.functions[body].head[1:]
	parameters := make([]format.Parameter, len(head))
	for i, in := range head {
		parameters[i] = format.Parameter{Name: m.names[in.operands[1]], Type: m.cType(in)}
		if len(declared) == len(head) && sameButForSign(declared[i], parameters[i].Type) {
			parameters[i].Type = declared[i]
		}
	}
	return parameters
}

func sameButForSign(a, b string) bool {
	return strings.TrimPrefix(a, "u") == strings.TrimPrefix(b, "u")
}

// cType names a number, a vector of numbers, or a pointer.
func (m *module) cType(parameter instruction) string {
	t := m.types[parameter.operands[0]]
	var suffix string
	// A pointer to private memory is a struct that is passed by value.
	if t.op == opTypePointer && t.operands[1] != storageFunction {
		suffix = "*"
		t = m.types[t.operands[2]]
	}
	if t.op == opTypeVector {
		suffix = fmt.Sprint(t.operands[2]) + suffix
		t = m.types[t.operands[1]]
	}
	var name string
	switch t.op {
	case opTypeInt:
		name = intNames[t.operands[1]]
		if t.operands[1] > 8 {
			name = strings.TrimPrefix(name, "u")
		}
	case opTypeFloat:
		name = floatNames[t.operands[1]]
	}
	if name == "" && strings.HasSuffix(suffix, "*") {
		return "void*"
	} else if name == "" {
		return ""
	}
	return name + suffix
}
