//go:build linux

package ring

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

func snake(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}

func TestGoAgreesWithLayoutH(t *testing.T) {
	checks := []string{"#include <stddef.h>", `#include "layout.h"`, "int main(void) {}"}
	equal := func(c string, value any) {
		checks = append(checks, fmt.Sprintf("_Static_assert(%s == %v, %[1]q);", c, value))
	}
	for name, typ := range map[string]reflect.Type{
		"slot": reflect.TypeFor[slot](), "control": reflect.TypeFor[control](), "notice_message": reflect.TypeFor[Notice](),
	} {
		equal("sizeof(struct "+name+")", typ.Size())
		for field := range typ.Fields() {
			if field.Name != "_" {
				equal(fmt.Sprintf("offsetof(struct %s, %s)", name, snake(field.Name)), field.Offset)
			}
		}
	}
	equal("sizeof(struct command) / 8", CommandWords)
	equal("SLOT_OPEN", slotOpen)
	equal("SLOT_CLOSED", slotClosed)

	// Each list of constants in records.go counts from 1.
	text, err := os.ReadFile("records.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range []string{"Record", "Topic", "Notice"} {
		names := regexp.MustCompile(`(?m)^\t(`+list+`\w+)`).FindAllStringSubmatch(string(text), -1)
		if len(names) < 6 {
			t.Fatalf("found only %d %s constants", len(names), list)
		}
		for i, name := range names {
			equal(strings.ToUpper(snake(name[1])), i+1)
		}
	}
	path := filepath.Join(t.TempDir(), "layout.c")
	if err := os.WriteFile(path, []byte(strings.Join(checks, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.CC(t, path, "-I", "../shim/c")
}
