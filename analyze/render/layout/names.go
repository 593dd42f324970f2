// Package layout writes reports, and names commands, as cl_tracer, cliprof, gpu_inst_count
// and ze_hot_functions do, for the scripts that parse those tools' output.
package layout

import (
	"ptitrace/analyze"
	"ptitrace/analyze/render/fasttext"
	"ptitrace/analyze/report"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// Naming says how commands are named. Without any of it a kernel has the driver's name.
type Naming struct {
	// Demangle gives the full C++ name. Short gives analyze.Run.Label, unless Demangle is set.
	Demangle, Short bool
	// Verbose adds the shape, as in "blur[SIMD32, {512, 512, 1}, {0, 0, 0}]".
	Verbose bool
}

// Columns are those of Commands that a Namer reads.
func (n Naming) Columns() scan.Columns {
	if n.Verbose {
		return scan.Kernels | scan.Shapes | scan.Sizes
	}
	return scan.Kernels
}

// Namer names the commands of a run, on one goroutine.
type Namer struct {
	Naming
	run    *analyze.Run
	escape func(string) string
	names  []string // by operation, escaped, filled on first use
}

// NewNamer makes a namer. escape makes a name from the trace fit for the output.
func NewNamer(run *analyze.Run, naming Naming, escape func(string) string) *Namer {
	return &Namer{naming, run, escape, make([]string, len(run.Operations))}
}

// Append appends the name of row i.
func (n *Namer) Append(text []byte, b *scan.Commands, i int) []byte {
	text = append(text, n.plain(b.Operation[i])...)
	if !n.Verbose {
		return text
	}
	shape := report.ShapeOf(b, i)
	return n.appendShape(text, b.Operation[i], &shape)
}

// Row names a row of a report.
func (n *Namer) Row(row *report.DeviceRow) string {
	if !n.Verbose || row.Shape == nil {
		return n.plain(row.Operation)
	}
	return string(n.appendShape([]byte(n.plain(row.Operation)), row.Operation, row.Shape))
}

func (n *Namer) plain(operation uint32) string {
	if n.names[operation] == "" {
		name := n.run.Operations[operation].Name
		if n.Demangle {
			name = analyze.Demangle(name)
		} else if n.Short {
			name = n.run.Label(operation)
		}
		n.names[operation] = n.escape(name)
	}
	return n.names[operation]
}

func (n *Namer) appendShape(text []byte, operation uint32, s *report.Shape) []byte {
	if n.run.Operations[operation].Kind == format.KernelCommand {
		text = fasttext.Uint(append(text, "[SIMD"...), uint64(s.SIMD))
		for _, size := range [...]*[3]int64{&s.Global, &s.Local} {
			text = fasttext.Int(append(text, ", {"...), size[0])
			text = fasttext.Int(append(text, ", "...), size[1])
			text = append(fasttext.Int(append(text, ", "...), size[2]), '}')
		}
		return append(text, ']')
	}
	if s.Direction != "" {
		text = append(append(append(text, '('), s.Direction...), ')')
	}
	if s.Size != 0 {
		text = append(fasttext.Int(append(text, '['), s.Size), " bytes]"...)
	}
	return text
}
