// Package programs indexes a trace's programs and their builds, and says which build was in force when.
//
// A program can be built many times. A kernel names its own build, but a link names only
// the programs that it took, so their builds must be found by time.
package programs

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sort"

	"ptitrace/format"
)

// Index holds programs and builds, which may be added in any order. The zero value is empty and ready to use.
type Index struct {
	programs map[uint32]*program
	// linkHashes remembers Hash's answers until something is added.
	linkHashes map[uint32]string
}

type program struct {
	format.Program
	// succeeded holds the successful builds in order of time.
	succeeded []format.Build
	// link is the build that made a linked program, even if it failed.
	link format.Build
}

// edit returns a program's entry, so that something can be added to it.
func (x *Index) edit(id uint32) *program {
	x.linkHashes = nil
	if x.programs == nil {
		x.programs = map[uint32]*program{}
	}
	if x.programs[id] == nil {
		x.programs[id] = &program{}
	}
	return x.programs[id]
}

func (x *Index) find(id uint32) *program {
	if p := x.programs[id]; p != nil && id != 0 {
		return p
	}
	return &program{}
}

// AddProgram adds a program.
func (x *Index) AddProgram(p format.Program) { x.edit(p.ID).Program = p }

// AddBuild adds a build, a compilation or a link.
func (x *Index) AddBuild(b format.Build) {
	p := x.edit(b.Program)
	if len(b.Inputs) > 0 {
		p.link = b
	}
	if !b.Failed {
		p.succeeded = slices.Insert(p.succeeded, p.buildsUntil(b.Time), b)
	}
}

// buildsUntil counts the successful builds up to and including a time.
func (p *program) buildsUntil(time int64) int {
	return sort.Search(len(p.succeeded), func(i int) bool { return p.succeeded[i].Time > time })
}

// Program returns a program. Its ID is 0 if it was not added.
func (x *Index) Program(id uint32) format.Program { return x.find(id).Program }

// InForce returns the last successful build of a program by a given time. Its ID is 0 if there was none.
func (x *Index) InForce(program uint32, time int64) format.Build {
	p := x.find(program)
	if n := p.buildsUntil(time); n > 0 {
		return p.succeeded[n-1]
	}
	return format.Build{}
}

// Hash identifies what a program was made from, and is the same in every run. That of a
// linked program covers each input with the options and headers that it had been compiled with.
func (x *Index) Hash(id uint32) string {
	p := x.find(id)
	if p.Origin != format.FromLink {
		return p.Content.Hash
	}
	if hash, known := x.linkHashes[id]; known {
		return hash
	}
	if x.linkHashes == nil {
		x.linkHashes = map[uint32]string{}
	}
	x.linkHashes[id] = "" // in a damaged trace, a program may be among its own inputs
	sum := sha256.New()
	for _, input := range p.link.Inputs {
		compiled := x.InForce(input, p.link.Time)
		fmt.Fprintf(sum, "%q %q", x.Hash(input), compiled.Options)
		for _, header := range compiled.Inputs {
			fmt.Fprintf(sum, " %q", x.Hash(header))
		}
	}
	x.linkHashes[id] = fmt.Sprintf("%x", sum.Sum(nil))
	return x.linkHashes[id]
}
