package flagvalue

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Ranges is a set of launch numbers or ranks, written as "3", "2-5", "10-" or "1,7-9".
// The zero value holds every number. A pointer to it is a flag's value.
type Ranges [][2]int

// Has reports whether n is in the set.
func (r Ranges) Has(n int) bool {
	return r == nil || slices.ContainsFunc(r, func(span [2]int) bool { return span[0] <= n && n <= span[1] })
}

// HasAny reports whether any number from n on is in the set.
func (r Ranges) HasAny(n int) bool {
	return r == nil || slices.ContainsFunc(r, func(span [2]int) bool { return n <= span[1] })
}

// HasAll reports whether every number from n on is in the set.
func (r Ranges) HasAll(n int) bool {
	return r == nil || slices.ContainsFunc(r, func(span [2]int) bool { return span[0] <= n && span[1] == math.MaxInt })
}

// Set adds the numbers that text names.
func (r *Ranges) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		from, to, isSpan := strings.Cut(part, "-")
		first, err := strconv.Atoi(strings.TrimSpace(from))
		last := first
		to = strings.TrimSpace(to)
		if isSpan && to == "" {
			last = math.MaxInt
		} else if isSpan && err == nil {
			last, err = strconv.Atoi(to)
		}
		if err != nil || last < first {
			return fmt.Errorf("%q is not a number or a range such as 2-5 or 10-", part)
		}
		*r = append(*r, [2]int{first, last})
	}
	return nil
}

func (r *Ranges) String() string {
	var parts []string
	for _, span := range *r {
		switch span[1] {
		case span[0]:
			parts = append(parts, strconv.Itoa(span[0]))
		case math.MaxInt:
			parts = append(parts, fmt.Sprintf("%d-", span[0]))
		default:
			parts = append(parts, fmt.Sprintf("%d-%d", span[0], span[1]))
		}
	}
	return strings.Join(parts, ",")
}

// Type names the value in a command's help.
func (*Ranges) Type() string { return "LIST" }
