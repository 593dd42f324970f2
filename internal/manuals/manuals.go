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
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

var keepIn = flag.String("manuals", "", "write man pages and completions below this `folder`, laid out as /usr/share")

// Test writes the manuals of a command and its subcommands, and checks that every flag
// came through the man page's markup.
func Test(t *testing.T, root *cobra.Command) {
	share := cmp.Or(*keepIn, t.TempDir())
	place := func(folder, name string) string {
		if err := os.MkdirAll(filepath.Join(share, folder), 0o755); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(share, folder, name)
	}
	root.DisableAutoGenTag = true
	name, pages := root.Name(), place("man/man1", "")
	if err := errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "ptitrace", Manual: "User Commands"}, pages),
		root.GenBashCompletionFileV2(place("bash-completion/completions", name), true),
		root.GenZshCompletionFile(place("zsh/site-functions", "_"+name)),
		root.GenFishCompletionFile(place("fish/vendor_completions.d", name+".fish"), true),
	); err != nil {
		t.Fatal(err)
	}

	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd != root && !cmd.IsAvailableCommand() {
			continue
		}
		file := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1"
		page, err := os.ReadFile(filepath.Join(pages, file))
		if err != nil {
			t.Fatal(err)
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !strings.Contains(string(page), "--"+f.Name) {
				t.Errorf("%s lacks --%s", file, f.Name)
			}
		})
	}
}
