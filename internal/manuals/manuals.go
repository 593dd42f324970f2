// Package manuals makes man pages and shell completions from a command's own help, so
// that they cannot disagree with it. It runs as a test of each command, which keeps the
// generators out of the shipped binaries; `make dist` passes -manuals to keep the files.
package manuals

import (
	"cmp"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"

	"ptitrace/internal/testenv"
)

var keepIn = flag.String("manuals", "", "write man pages and completions below this `folder`, laid out as /usr/share")

// Test writes the manuals of a command and its subcommands, and checks that groff takes
// the man pages without a warning.
func Test(t *testing.T, root *cobra.Command) {
	share := cmp.Or(*keepIn, t.TempDir())
	place := func(folder, name string) string {
		if err := os.MkdirAll(filepath.Join(share, folder), 0o755); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(share, folder, name)
	}
	name := root.Name()
	if err := errors.Join(
		root.GenBashCompletionFileV2(place("bash-completion/completions", name), true),
		root.GenZshCompletionFile(place("zsh/site-functions", "_"+name)),
		root.GenFishCompletionFile(place("fish/vendor_completions.d", name+".fish"), true),
	); err != nil {
		t.Fatal(err)
	}

	for _, cmd := range append(subcommands(root), root) {
		page := place("man/man1", pageName(cmd)+".1")
		if err := os.WriteFile(page, []byte(manPage(cmd)), 0o644); err != nil {
			t.Fatal(err)
		}
		t.Run(pageName(cmd), func(t *testing.T) {
			groff := testenv.Tool(t, "groff", "groff-base")
			if r := testenv.OK(t, groff, "-man", "-Tutf8", "-Kutf8", "-ww", "-z", page); r.Stderr != "" {
				t.Error(r.Stderr)
			}
		})
	}
}
