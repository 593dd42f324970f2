package explain

import (
	"regexp"
	"strings"
	"sync"

	"ptitrace/analyze"
)

// signatures finds, in OpenCL C source, the arguments that a kernel promises not to write.
type signatures struct {
	// programs holds the kernels of each source, by its hash; kernels is by ID.
	programs map[string]map[string][]bool
	kernels  [][]bool
}

// longestSource bounds the programs that are searched.
const longestSource = 16 << 20

func (s *signatures) onlyReads(run *analyze.Run, kernel uint32, index int) bool {
	if s.kernels == nil {
		s.programs, s.kernels = map[string]map[string][]bool{}, make([][]bool, len(run.Kernels))
	}
	if s.kernels[kernel] == nil {
		program := &run.Programs[run.Kernels[kernel].Program]
		if s.programs[program.Hash] == nil && program.Trace != nil && program.Content.Size <= longestSource {
			// Without its source, a kernel may write all that it is given.
			source, _ := program.Trace.Blob(program.Content)
			s.programs[program.Hash] = readOnlyParameters(string(source))
		}
		s.kernels[kernel] = append([]bool{}, s.programs[program.Hash][run.Kernels[kernel].Name]...)
	}
	return index < len(s.kernels[kernel]) && s.kernels[kernel][index]
}

var patterns = sync.OnceValue(func() (p struct{ noise, kernel, readOnly, word *regexp.Regexp }) {
	p.noise = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)`)
	p.kernel = regexp.MustCompile(`kernel\s+void\s+(\w+)\s*\(([^(){};]*)\)`)
	p.readOnly = regexp.MustCompile(`^[^*]*\b(?:const|(?:__)?constant)\b[^*]*\*[^*]*$|\b(?:__)?read_only\b`)
	p.word = regexp.MustCompile(`\w\W+\w`)
	return p
})

// readOnlyParameters says, for each kernel of a source, which parameters point
// to const or constant memory. There is no preprocessor here, so it says
// nothing where a macro or a condition could move a parameter to another index.
func readOnlyParameters(source string) map[string][]bool {
	kernels, p := map[string][]bool{}, patterns()
	for _, match := range p.kernel.FindAllStringSubmatch(p.noise.ReplaceAllString(source, " "), -1) {
		name, parameters := match[1], match[2]
		if _, twice := kernels[name]; twice {
			kernels[name] = nil
			continue
		}
		kernels[name] = nil
		for parameter := range strings.SplitSeq(parameters, ",") {
			if strings.Contains(parameter, "#") || !p.word.MatchString(parameter) {
				break
			}
			kernels[name] = append(kernels[name], p.readOnly.MatchString(parameter))
		}
	}
	return kernels
}
