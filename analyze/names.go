package analyze

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxMangled bounds the names that are demangled, and 1<<maxDemangledBits what they may grow to.
const (
	maxMangled       = 1 << 14
	maxDemangledBits = 14
)

func isMangled(name string) bool { return strings.HasPrefix(name, "_Z") && len(name) <= maxMangled }

// Demangle returns a C++ or SYCL kernel's name as it was written, without a
// leading "typeinfo name for ". Any other name is returned as it is.
func Demangle(name string) string { return demangled(name) }

func demangled(name string, options ...demangle.Option) string {
	if !isMangled(name) {
		return name
	}
	plain := demangle.Filter(name, append(options, demangle.MaxLength(maxDemangledBits))...)
	return strings.TrimPrefix(plain, "typeinfo name for ")
}

// noise is what SYCL puts in every name.
var noise = strings.NewReplacer(
	"sycl::_V1::detail::", "", "sycl::_V1::", "", "cl::sycl::detail::", "", "cl::sycl::", "",
	"(anonymous namespace)::", "", "::operator()() const", "", "::operator() const", "", "::operator()", "", " >", ">",
)

// spellings are the ways to write a kernel's name, from the shortest to the fullest.
var spellings = []func(string) string{
	func(name string) string {
		if !isMangled(name) {
			return name
		}
		return withoutParameters(noise.Replace(demangled(name, demangle.NoParams)))
	},
	func(name string) string { return demangled(name) },
	func(name string) string { return name },
}

// withoutParameters drops every list in parentheses, and the operator() of lambdas with it.
func withoutParameters(name string) string {
	var short []byte
	depth := 0
	for i := range len(name) {
		switch c := name[i]; {
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case depth == 0:
			short = append(short, c)
		}
	}
	return strings.ReplaceAll(string(short), " const::", "::")
}

// Label names an operation for people: demangled and shortened, but only as far
// as keeps it apart from every other one of the run. Kernels that have the same
// name get their Variant, as in "blur @3fa2c1".
func (r *Run) Label(operation uint32) string {
	r.labelsMu.Lock()
	defer r.labelsMu.Unlock()
	if r.labels == nil {
		r.labels = labels(r.Operations)
	}
	return r.labels[operation]
}

func labels(operations []Operation) []string {
	labels := make([]string, len(operations))
	var unsettled []int
	for i := range operations {
		unsettled = append(unsettled, i)
	}
	for _, spell := range spellings {
		// A spelling will do if no kernel of another name comes to the same.
		owner, shared := make(map[string]string, len(unsettled)), map[string]bool{}
		for _, i := range unsettled {
			name := operations[i].Name
			labels[i] = spell(name)
			if other, taken := owner[labels[i]]; taken {
				shared[labels[i]] = shared[labels[i]] || other != name
			}
			owner[labels[i]] = name
		}
		rest := unsettled[:0]
		for _, i := range unsettled {
			if clashes, repeated := shared[labels[i]]; clashes {
				rest = append(rest, i)
			} else if repeated {
				labels[i] += " @" + operations[i].Variant()
			}
		}
		unsettled = rest
	}
	return labels
}

// Variant is a short hash of a kernel's program and build options, the same in every run.
func (op *Operation) Variant() string {
	sum := sha256.Sum256([]byte(op.Program + " " + op.Options))
	return fmt.Sprintf("%x", sum[:3])
}
