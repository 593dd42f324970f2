// Package flagvalue makes flags take values as people type them.
package flagvalue

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// Relax changes how the flags of pflag's own types read their values. Integers are decimal, where pflag
// takes 010 for 8. Switches also take yes, no, on and off. Case and the spaces around a value do not matter.
func Relax(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		kind := f.Value.Type()
		switch {
		case strings.HasPrefix(kind, "int"), strings.HasPrefix(kind, "uint"):
			f.Value = rewritten{f.Value, decimal}
		case kind == "bool":
			f.Value = rewritten{f.Value, boolean}
		case kind == "duration":
			f.Value = rewritten{f.Value, func(text string) (string, error) { return Compact(text), nil }}
		}
	})
}

// Keyword returns a word in the form in which keywords are compared: in lower case, with no spaces around it.
func Keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Compact is Keyword for a number with a unit. Tables print a space between the two, and people paste that.
func Compact(text string) string { return strings.ReplaceAll(Keyword(text), " ", "") }

// Number removes the spaces around a whole number and its leading zeros, and reports whether text is one.
func Number(text string) (plain string, ok bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return strconv.FormatInt(n, 10), err == nil
}

// Switch reads the value of a flag that is on or off, and reports whether text is one.
func Switch(text string) (on, ok bool) {
	switch Keyword(text) {
	case "1", "t", "true", "y", "yes", "on":
		return true, true
	case "0", "f", "false", "n", "no", "off":
		return false, true
	default:
		return false, false
	}
}

func decimal(text string) (string, error) {
	plain, ok := Number(text)
	if !ok {
		return "", errors.New("want a whole number in decimal digits")
	}
	return plain, nil
}

func boolean(text string) (string, error) {
	on, ok := Switch(text)
	if !ok {
		return "", errors.New("want true or false, yes or no, on or off, or 1 or 0")
	}
	return strconv.FormatBool(on), nil
}

// rewritten is a value whose text is rewritten before it is parsed.
type rewritten struct {
	pflag.Value
	rewrite func(string) (string, error)
}

func (r rewritten) Set(text string) error {
	text, err := r.rewrite(text)
	if err != nil {
		return err
	}
	return r.Value.Set(text)
}
