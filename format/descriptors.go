package format

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Member is a member of a descriptor, which is a structure that a function takes by pointer.
type Member struct {
	Name         string
	Offset, Size int
	// Pointer is set for an address or a handle.
	Pointer bool
	// Enum names the family of constants that the value comes from.
	Enum string
}

const descriptorPrefix = "descriptor "

// Members returns the members that the table lists for the descriptor that p points to, or nil if it points to none.
func (p *Param) Members() []Member { return descriptors()[p.Enum] }

// descriptors is by the name of the descriptor.
var descriptors = sync.OnceValue(func() map[string][]Member {
	all := map[string][]Member{}
	for _, text := range tableFiles {
		for line := range strings.SplitSeq(text, "\n") {
			if !strings.HasPrefix(line, descriptorPrefix) {
				continue
			}
			name, members, err := parseDescriptor(line)
			if err != nil {
				panic(err) // the table is part of the program, and a test reads all of it
			}
			all[name] = members
		}
	}
	return all
})

var memberSizes = map[string]int{"u8": 1, "u32": 4, "u64": 8, "ptr": 8}

// parseDescriptor reads "descriptor NAME(TYPE NAME@OFFSET, ...)", where TYPE may end in /ENUM.
func parseDescriptor(line string) (name string, members []Member, err error) {
	name, list, _ := strings.Cut(strings.TrimPrefix(line, descriptorPrefix), "(")
	syntax := regexp.MustCompile(`^(\w+)(?:/(\w+))? ([\w.]+)@(\d{1,4})$`)
	end := 0
	for text := range strings.SplitSeq(strings.TrimSuffix(list, ")"), ", ") {
		parts := syntax.FindStringSubmatch(text)
		if parts == nil || memberSizes[parts[1]] == 0 {
			return name, nil, fmt.Errorf("%s: want TYPE NAME@OFFSET, found %q", name, text)
		}
		m := Member{Name: parts[3], Size: memberSizes[parts[1]], Pointer: parts[1] == "ptr", Enum: parts[2]}
		m.Offset, _ = strconv.Atoi(parts[4]) // it is a few digits
		if m.Offset < end || m.Offset%m.Size != 0 {
			return name, nil, fmt.Errorf("%s: %s is misaligned, or overlaps the member before it", name, m.Name)
		}
		end = m.Offset + m.Size
		members = append(members, m)
	}
	return name, members, nil
}
