//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ptitrace/internal/testenv"
)

func TestTheOtherEndSeesTheProgramCloseAPipe(t *testing.T) {
	bothWays(t, func(t *testing.T, cmd testenv.Cmd, prefix []string) {
		fromExtra, extra, err := os.Pipe()
		must(t, err)
		defer fromExtra.Close()
		run := command(t, cmd, prefix, "sh", "-c", "echo said; exec sleep 1000 <&- >&- 2>&- 3>&-")
		run.ExtraFiles = []*os.File{extra}
		r := start(t, run)
		must(t, extra.Close())
		var all []byte
		for _, from := range []io.Reader{r.stdout, r.stderr, fromExtra} {
			text, err := io.ReadAll(from)
			must(t, err)
			all = append(all, text...)
		}
		expect(t, "output", string(all), "said\n")
		_, err = r.stdin.Write(make([]byte, 1<<20))
		expectText(t, "a write to stdin", fmt.Sprint(err), "broken pipe")
		must(t, run.Process.Signal(unix.SIGTERM))
		expectText(t, "the end", fmt.Sprint(run.Wait()), "terminated")
	})
}

func TestWhatPtirecHasToSayOutlastsTheProgramsPipes(t *testing.T) {
	cmd := testenv.PoCL.Cmd(t)
	closing := []string{"sh", "-c", `exec >&- 2>&-; "$0"; sleep 0.4`, program(t, "work")}
	for _, c := range []struct{ flags, stdout, stderr string }{
		{"", "", "recorded "}, {"-q -d", "", "tick"}, {"-q -d -o -", "tick", ""}, {"-q -d -o /dev/stdout", "tick", ""},
	} {
		r := ptirec(t, cmd, append(strings.Fields(c.flags), closing...)...)
		expectText(t, c.flags+": stdout", r.Stdout, c.stdout)
		expectText(t, c.flags+": stderr", r.Stderr, c.stderr)
	}
}

func TestAStderrThatNobodyReadsChangesNothing(t *testing.T) {
	read, write, err := os.Pipe()
	must(t, err)
	must(t, read.Close())
	defer write.Close()
	run := testenv.Cmd{Dir: t.TempDir()}.Command(t, testenv.Ptirec(t), "true")
	run.Stderr = write
	must(t, run.Run())
}
