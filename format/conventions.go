package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Conventions are what holds for all functions of one API. The "api" line of its table states them.
type Conventions struct {
	// Answers are the statuses other than 0 that are no failures, such as "not ready".
	Answers []int32
	// Absent are the failures that say that a device or a feature is not there.
	Absent []int32
	// HexStatus is set if statuses are customarily written in hexadecimal.
	HexStatus bool
	// OutHandles is set if functions return the objects that they create through pointers.
	OutHandles bool
	// Chained is set if descriptors begin with their type and a pointer to an extension.
	Chained bool
}

// conventions is by the name of the API.
var conventions = sync.OnceValue(func() map[string]Conventions {
	all := map[string]Conventions{}
	for name, text := range tableFiles {
		_, rest, _ := strings.Cut(text, "\n"+conventionsPrefix)
		line, _, _ := strings.Cut(rest, "\n")
		c, err := parseConventions(line)
		if err != nil {
			panic(err) // the table is part of the program, and every test reads it
		}
		all[name] = c
	}
	return all
})

const conventionsPrefix = "api "

// Conventions returns those of the function's API, or none if this release does not know that API.
func (f *Function) Conventions() Conventions { return conventions()[f.API] }

// IsError reports whether a status that the function returned is a failure.
func (f *Function) IsError(status int32) bool { return status != 0 && !f.isAnswer(status) }

func (f *Function) isAnswer(status int32) bool {
	return slices.Contains(f.Conventions().Answers, status)
}

func parseConventions(line string) (c Conventions, err error) {
	for name, value := range eachRule(line) {
		switch name {
		case "answers":
			c.Answers, err = parseStatuses(value)
		case "absent":
			c.Absent, err = parseStatuses(value)
		case "hex_status":
			c.HexStatus = true
		case "out_handles":
			c.OutHandles = true
		case "chained":
			c.Chained = true
		default:
			err = fmt.Errorf("there is no convention %q", name)
		}
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func parseStatuses(list string) (statuses []int32, err error) {
	for text := range strings.SplitSeq(list, ",") {
		status, err := strconv.ParseInt(text, 0, 32)
		if err != nil {
			return nil, fmt.Errorf("want a status, found %q", text)
		}
		statuses = append(statuses, int32(status))
	}
	return statuses, nil
}
