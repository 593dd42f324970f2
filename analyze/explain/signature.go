package explain

import (
	"ptitrace/analyze"
	"ptitrace/analyze/kernelargs"
)

// signatures holds those of each source, by its hash.
type signatures map[string]map[string]kernelargs.Signature

// longestSource bounds the programs that are searched.
const longestSource = 16 << 20

// onlyReads reports whether a kernel's source promises not to write an argument.
func (s signatures) onlyReads(run *analyze.Run, kernel uint32, index int) bool {
	program := &run.Programs[run.Kernels[kernel].Program]
	if s[program.Hash] == nil && program.Trace != nil && program.Content.Size <= longestSource {
		// Without its source, a kernel may write all that it is given.
		source, _ := program.Trace.Blob(program.Content)
		s[program.Hash] = kernelargs.Signatures(source)
	}
	parameters := s[program.Hash][run.Kernels[kernel].Name].Parameters
	return index < len(parameters) && parameters[index].ReadOnly
}
