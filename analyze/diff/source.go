package diff

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	linediff "github.com/rogpeppe/go-internal/diff"

	"ptitrace/analyze"
	"ptitrace/analyze/kernelargs"
	"ptitrace/format"
)

// SourceChange is the changed lines of one program.
type SourceChange struct {
	Kernels []string `json:"kernels"`
	// Diff is in the unified format.
	Diff string `json:"diff"`
}

// code is what a kernel was built from, with the inputs of a link joined.
type code struct {
	// origin is FromSource only if every part is source.
	origin  format.Origin
	options string
	parts   []*analyze.Program
	// hash is the same for codes whose parts have the same contents.
	hash string
}

// sources holds what the kernels of one program would each work out again.
type sources struct {
	builds     map[*analyze.Run]map[uint32]*analyze.Build // by program, the last one
	texts      map[string][]byte                          // by hash
	signatures map[string]map[string]kernelargs.Signature // by hash
	changes    map[[2]string]*change
}

type change struct {
	cause string
	// listed is its place in Result.Sources, or -1.
	listed int
}

func newSources() sources {
	return sources{
		builds: map[*analyze.Run]map[uint32]*analyze.Build{}, texts: map[string][]byte{},
		signatures: map[string]map[string]kernelargs.Signature{}, changes: map[[2]string]*change{},
	}
}

func (s *sources) lastBuild(run *analyze.Run, program uint32) *analyze.Build {
	if s.builds[run] == nil {
		s.builds[run] = map[uint32]*analyze.Build{}
		for i := range run.Builds {
			s.builds[run][run.Builds[i].Program] = &run.Builds[i]
		}
	}
	if build := s.builds[run][program]; build != nil {
		return build
	}
	return &run.Builds[0]
}

func (s *sources) codeOf(e *entry) *code {
	run, c := e.run, &code{origin: format.FromSource}
	var options []string
	seen := map[uint32]bool{}
	var add func(program uint32, build *analyze.Build)
	add = func(program uint32, build *analyze.Build) {
		if seen[program] {
			return
		}
		seen[program], options = true, append(options, strings.Fields(build.Options)...)
		if p := &run.Programs[program]; p.Origin != format.FromLink {
			if c.parts, c.hash = append(c.parts, p), c.hash+p.Hash; p.Origin != format.FromSource && c.origin != format.FromBinary {
				c.origin = p.Origin
			}
		}
		for _, input := range build.Inputs {
			add(input, s.lastBuild(run, input))
		}
	}
	operations := slices.SortedFunc(slices.Values(e.operations), func(x, y uint32) int {
		a, b := &run.Operations[x], &run.Operations[y]
		return strings.Compare(a.Options+"\x00"+a.Program, b.Options+"\x00"+b.Program)
	})
	var variants []string
	for _, op := range slices.Compact(operations) {
		kernel := run.Kernels[run.Operations[op].Kernel]
		clear(seen)
		add(kernel.Program, &run.Builds[kernel.Build])
		variants, options = append(variants, strings.Join(options, " ")), nil
	}
	c.options = strings.Join(slices.Compact(variants), " | ")
	return c
}

// cacheBuster is what PyOpenCL adds, with a random name, to each source that it compiles.
var cacheBuster = regexp.MustCompile(`\n\n__constant int pyopencl_defeat_cache_[0-9a-f]+ = 0;`)

// text returns nil if the source is redacted or damaged. Damage also leaves the run incomplete.
func (s *sources) text(c *code) []byte {
	text := s.texts[c.hash]
	if text != nil || c.origin != format.FromSource {
		return text
	}
	text = []byte{}
	for i, p := range c.parts {
		if i > 0 && p.Hash == c.parts[i-1].Hash {
			continue
		}
		content, err := p.Trace.Blob(p.Content)
		if err != nil {
			return nil
		}
		content = cacheBuster.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), nil)
		text = append(append(text, bytes.TrimRight(content, "\x00\n")...), '\n')
	}
	s.texts[c.hash] = text
	return text
}

// same reports whether two codes of one origin are known to be the same.
func (s *sources) same(a, b *code) bool {
	return a.hash == b.hash || s.text(a) != nil && bytes.Equal(s.text(a), s.text(b))
}

func (c *comparison) programCauses(r *Row) {
	first := r.group.entries[0]
	if !slices.ContainsFunc(r.group.entries, func(e *entry) bool {
		return len(e.operations) > 1 || e.program != first.program || e.options != first.options
	}) {
		return
	}
	var codes [2][]*code
	for _, e := range r.group.entries {
		codes[e.side] = append(codes[e.side], c.sources.codeOf(e))
	}
	// A cache need not repeat the options when it loads a binary.
	if a, b, ok := differs(codes, func(c *code) (string, bool) {
		return c.options, c.origin != "" && (c.origin != format.FromBinary || c.options != "")
	}, func(a, b string) bool { return a == b }); ok {
		r.cause("build options %s", optionChange(a, b))
	}

	compared := false
	for _, origin := range []format.Origin{format.FromSource, format.FromIL} {
		has := func(c *code) bool { return c.origin == origin }
		compared = compared || slices.ContainsFunc(codes[0], has) && slices.ContainsFunc(codes[1], has)
		if a, b, ok := differs(codes, func(c *code) (*code, bool) { return c, has(c) }, c.sources.same); ok {
			c.sourceCause(r, a, b)
		}
	}
	if a, b := codes[0][0], codes[1][0]; !compared && a.hash != b.hash {
		r.noteOrigins(a.origin, b.origin)
	}
}

// noteOrigins says why programs cannot be compared. Compilers need not give the
// same binary twice, so two that differ prove nothing.
func (r *Row) noteOrigins(a, b format.Origin) {
	if a == format.FromBinary && b == format.FromBinary {
		r.note("source unavailable: both sides loaded the program as a binary, and the binaries differ")
		return
	}
	for side, origin := range []format.Origin{a, b} {
		if how := map[format.Origin]string{format.FromBinary: "a binary", format.FromIL: "IL"}[origin]; how != "" {
			r.note("source unavailable: %s loaded the program as %s", SideNames[side], how)
		}
	}
}

func (c *comparison) sourceCause(r *Row, a, b *code) {
	key := [2]string{a.hash, b.hash}
	ch := c.sources.changes[key]
	if ch == nil {
		ch = c.describeChange(a, b)
		c.sources.changes[key] = ch
	}
	if r.Causes = append(r.Causes, ch.cause); ch.listed >= 0 {
		if listed := &c.Sources[ch.listed]; len(listed.Kernels) == 0 || listed.Kernels[len(listed.Kernels)-1] != r.Name {
			listed.Kernels = append(listed.Kernels, r.Name)
		}
	}
}

func (c *comparison) describeChange(a, b *code) *change {
	before, after := c.sources.text(a), c.sources.text(b)
	switch {
	case a.origin == format.FromIL:
		return &change{"program IL changed", -1}
	case before == nil || after == nil:
		return &change{"program source changed", -1}
	}
	// Of the three lines that head the diff, the first is a command line.
	lines := strings.SplitAfter(string(linediff.Diff("A", before, "B", after)), "\n")[1:]
	counts := map[byte]int{}
	for _, line := range lines[2 : len(lines)-1] {
		counts[line[0]]++
	}
	ch := &change{fmt.Sprintf("program source changed (+%d -%d lines)", counts['+'], counts['-']), -1}
	if c.options.Source {
		ch.listed, c.Sources = len(c.Sources), append(c.Sources, SourceChange{Diff: strings.Join(lines, "")})
	}
	return ch
}

// optionChange shows two sets of options without the words that they share, unless only their order differs.
func optionChange(a, b string) string {
	before, after := optionWords(a), optionWords(b)
	without := func(words, others []string) string {
		shared := map[string]bool{}
		for _, word := range others {
			shared[word] = true
		}
		return strings.Join(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return shared[word] }), " ")
	}
	switch went, came := without(before, after), without(after, before); {
	case went == "" && came == "":
		return a + arrow + b
	case went == "":
		return "gained " + came
	case came == "":
		return "lost " + went
	default:
		return went + arrow + came
	}
}

// optionWords keeps -D and -I with their values.
func optionWords(options string) (words []string) {
	for _, word := range strings.Fields(options) {
		if last := len(words) - 1; last >= 0 && (words[last] == "-D" || words[last] == "-I") {
			words[last] += " " + word
		} else {
			words = append(words, word)
		}
	}
	return words
}
