package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// Assertions are claims about C headers, for the compiler to judge.
type Assertions struct {
	includes, claims []string
}

// Include adds headers, named as between angle brackets. OpenCL's are read as version 3.0.
func (a *Assertions) Include(headers ...string) {
	for _, header := range headers {
		a.includes = append(a.includes, "#include <"+header+">\n")
	}
}

// That claims a constant expression. The compiler prints about if it is false.
func (a *Assertions) That(condition, about string) {
	a.claims = append(a.claims, fmt.Sprintf("_Static_assert(%s, %q);\n", condition, about))
}

// Equal claims that a constant expression has a value.
func (a *Assertions) Equal(expression string, value any) {
	a.That(fmt.Sprintf("%s == (%v)", expression, value), expression)
}

// Struct claims that a C struct has the size of a Go one, and its fields at the same offsets.
func (a *Assertions) Struct(name string, typ reflect.Type) {
	a.Equal("sizeof(struct "+name+")", typ.Size())
	for field := range typ.Fields() {
		if field.Name != "_" {
			a.Equal(fmt.Sprintf("offsetof(struct %s, %s)", name, SnakeCase(field.Name)), field.Offset)
		}
	}
}

// Check fails the test unless every claim holds. The flags go to the compiler.
func (a *Assertions) Check(t testing.TB, flags ...string) {
	t.Helper()
	if len(a.claims) == 0 {
		t.Fatal("nothing was claimed")
	}
	source := "#include <stddef.h>\n" + strings.Join(a.includes, "") + strings.Join(a.claims, "")
	path := filepath.Join(t.TempDir(), "assertions.c")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	CC(t, path, append([]string{"-fsyntax-only", "-DCL_TARGET_OPENCL_VERSION=300"}, flags...)...)
}

// SnakeCase turns a Go name into C's: nextID becomes next_id.
func SnakeCase(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}
