//go:build linux

package e2e

import (
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

func TestPackagesKeepToTheirSide(t *testing.T) {
	for pattern, banned := range map[string][]string{
		"./format/...":  {"ptitrace/record", "ptitrace/analyze"},
		"./record/...":  {"ptitrace/analyze"},
		"./analyze/...": {"ptitrace/record"},
		"./cmd/ptian":   {"ptitrace/record", "runtime/cgo", "purego"},
	} {
		imports := testenv.Cmd{Dir: testenv.Root()}.With("CGO_ENABLED=0").OK(t, "go", "list", "-deps", pattern).Stdout
		expectText(t, pattern, imports, "ptitrace/format")
		for _, name := range banned {
			expect(t, pattern+" imports "+name, strings.Contains(imports, name), false)
		}
	}
}
