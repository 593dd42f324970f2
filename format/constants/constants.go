// Package constants names the constants and the statuses of the APIs. constants.txt lists them.
package constants

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
)

//go:embed constants.txt
var text string

// Family is the constants that one kind of argument takes.
type Family struct {
	// Flags is set if they are bits, which a value may combine.
	Flags bool
	Names map[int64]string
	// Values names, for a key of a list of properties, the family of its value.
	Values map[int64]string
}

// Families returns all of them, by the names that the API table gives them.
var Families = sync.OnceValue(func() map[string]*Family {
	all := map[string]*Family{}
	var f *Family
	for line := range strings.Lines(text) {
		switch line[0] {
		case '#', '\n':
		case '[':
			name, kind, _ := strings.Cut(line[1:], "]")
			f = &Family{strings.TrimSpace(kind) == "flags", map[int64]string{}, map[int64]string{}}
			all[name] = f
		default:
			f.add(strings.Fields(line))
		}
	}
	return all
})

func (f *Family) add(words []string) {
	value, err := strconv.ParseInt(words[0], 0, 64)
	if err != nil {
		panic(err) // the file is part of the program, and a test reads all of it
	}
	for _, word := range words[1:] {
		name, values, isKey := strings.Cut(word, "/")
		f.Names[value] = name
		if isKey {
			f.Values[value] = values
		}
		switch {
		case f.Flags:
			value *= 2
		case value < 0:
			value--
		default:
			value++
		}
	}
}

// Status names a result code of an API, which is format.OpenCL or format.LevelZero.
// A code that has no name is "UNKNOWN".
func Status(api string, status int32) string {
	if f := Families()[api+" status"]; f != nil && f.Names[int64(status)] != "" {
		return f.Names[int64(status)]
	}
	return "UNKNOWN"
}
