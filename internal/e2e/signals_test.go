//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ptitrace/internal/testenv"
)

// bothWays runs a test on the untraced program, which shows that what it expects is right, and then under ptirec.
func bothWays(t *testing.T, test func(t *testing.T, cmd testenv.Cmd, prefix []string)) {
	t.Helper()
	for name, prefix := range map[string][]string{"untraced": nil, "traced": {testenv.Ptirec(t), "-q"}} {
		t.Run(name, func(t *testing.T) { test(t, testenv.Cmd{Dir: t.TempDir()}, prefix) })
	}
}

// listening is a running testdata/listener.c.
type listening struct {
	running
	t *testing.T
	// pid is what the caller takes for the program's, and also its process group.
	pid int
}

// marker is a signal that ptirec passes on after any that came before it.
const marker = unix.SIGPWR

func listen(t *testing.T, cmd *exec.Cmd) listening {
	t.Helper()
	l := listening{running: start(t, cmd), t: t, pid: cmd.Process.Pid}
	l.next()
	return l
}

func (l listening) next() int {
	l.t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(nextLine(l.t, l.stdout)))
	must(l.t, err)
	return n
}

// hearsOnce checks that a signal arrives, and that nothing else does.
func (l listening) hearsOnce(s syscall.Signal) {
	l.t.Helper()
	expect(l.t, "the signal", syscall.Signal(l.next()), s)
	l.kill(l.pid, marker)
	if got := syscall.Signal(l.next()); got != marker {
		l.t.Fatalf("%v was followed by %v", s, got)
	}
}

func (l listening) kill(pid int, s syscall.Signal) {
	l.t.Helper()
	must(l.t, unix.Kill(pid, s))
}

func (l listening) end() {
	l.t.Helper()
	must(l.t, l.stdin.Close())
	must(l.t, l.Wait())
}

func children(t *testing.T, pid int) (pids []int) {
	t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, err := os.ReadFile(list)
		must(t, err)
		for word := range strings.FieldsSeq(string(text)) {
			child, err := strconv.Atoi(word)
			must(t, err)
			pids = append(pids, child)
		}
	}
	return pids
}

func TestASignalArrivesOnceHoweverItIsSent(t *testing.T) {
	signals := []syscall.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGQUIT, unix.SIGHUP, unix.SIGUSR1, unix.SIGWINCH, unix.SIGCONT, unix.SIGSEGV}
	for name, targets := range map[string]func(pid int) []int{
		"to the pid": func(pid int) []int { return []int{pid} },
		// As mpirun does.
		"to the group": func(pid int) []int { return []int{-pid} },
		// As Slurm and systemd do.
		"to each process": func(pid int) []int { return append(children(t, pid), pid) },
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, cmd testenv.Cmd, prefix []string) {
				l := listen(t, command(t, cmd, prefix, program(t, "listener")))
				all := targets(l.pid)
				for _, s := range signals {
					for _, pid := range all {
						l.kill(pid, s)
					}
					l.hearsOnce(s)
				}
				l.end()
			})
		})
	}
}

func command(t *testing.T, cmd testenv.Cmd, prefix []string, args ...string) *exec.Cmd {
	t.Helper()
	all := slices.Concat(prefix, args)
	return cmd.Command(t, all[0], all[1:]...)
}

// timeout(1) signals the pid and then the group. Untraced the two nearly always merge, but need not.
func TestTimeoutsSignalArrivesOnce(t *testing.T) {
	l := listen(t, testenv.Cmd{Dir: t.TempDir()}.Command(t, "timeout", "1000", testenv.Ptirec(t), program(t, "listener")))
	timeout := l.pid
	l.pid = children(t, timeout)[0]
	l.kill(timeout, unix.SIGTERM)
	expect(t, "the first signal", syscall.Signal(l.next()), unix.SIGTERM)
	l.hearsOnce(unix.SIGCONT)
	l.end()
}

// What pkill ptirec and pkill -f ptirec look at must not lead to the sentinel, or the signal would not be passed on.
func TestTheSentinelIsNotTakenForPtirec(t *testing.T) {
	l := listen(t, testenv.Cmd{Dir: t.TempDir()}.Command(t, testenv.Ptirec(t), "-o", "ptirec.ptr", program(t, "listener")))
	l.kill(l.pid, unix.SIGTERM)
	l.hearsOnce(unix.SIGTERM) // by now the sentinel has answered, and so has its name
	family := children(t, l.pid)
	expect(t, "children", len(family), 2)
	for _, pid := range family {
		names := testenv.OK(t, "cat", fmt.Sprintf("/proc/%d/comm", pid), fmt.Sprintf("/proc/%d/cmdline", pid)).Stdout
		expectText(t, "names", names, "listener")
		expect(t, names+" has ptirec in it", strings.Contains(names, "ptirec"), false)
	}
	l.end()
}

func TestAProgramThatMakesItselfAGroupIsStillInTheCallers(t *testing.T) {
	bothWays(t, func(t *testing.T, cmd testenv.Cmd, prefix []string) {
		l := listen(t, command(t, cmd, prefix, program(t, "listener"), "own-group"))
		l.kill(-l.pid, unix.SIGTERM)
		l.hearsOnce(unix.SIGTERM)
		l.end()
	})
}

func TestJobControlAtATerminal(t *testing.T) {
	bothWays(t, func(t *testing.T, cmd testenv.Cmd, prefix []string) {
		keyboard, terminal := testenv.Terminal(t)
		script := `set -m; "$@"` + strings.Repeat(`; echo $?; fg >&2`, 3) // a stop would end a loop
		shell := command(t, cmd, append([]string{"bash", "-c", script, "bash"}, prefix...), program(t, "listener"))
		shell.Stderr, shell.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
		l := listening{running: start(t, shell), t: t}
		l.pid = l.next()
		press := func(to io.Writer, key string) {
			_, err := io.WriteString(to, key)
			must(t, err)
		}

		press(keyboard, "\x03")
		l.hearsOnce(unix.SIGINT)
		l.kill(l.pid, unix.SIGINT)
		l.hearsOnce(unix.SIGINT)
		press(keyboard, "\x1a") // which the program handles, and so the job runs on
		l.hearsOnce(unix.SIGTSTP)
		for _, suspend := range []func(){
			func() { press(keyboard, "\x1a") }, func() { press(l.stdin, "z") }, func() { l.kill(l.pid, unix.SIGTSTP) },
		} {
			suspend()
			expect(t, "the shell's word that the job has stopped", l.next(), 128+int(unix.SIGTSTP))
			l.hearsOnce(unix.SIGCONT)
		}
		l.end()
	})
}

func TestAJobIsStoppedAndContinuedByItsPid(t *testing.T) {
	bothWays(t, func(t *testing.T, cmd testenv.Cmd, prefix []string) {
		l := listen(t, command(t, cmd, prefix, program(t, "listener")))
		l.kill(l.pid, unix.SIGTSTP)
		l.hearsOnce(unix.SIGTSTP)
		l.kill(l.pid, unix.SIGTSTP)
		var status unix.WaitStatus
		_, err := unix.Wait4(l.pid, &status, unix.WUNTRACED, nil)
		must(t, err)
		expect(t, "stopped by", status.StopSignal(), unix.SIGTSTP)
		l.kill(l.pid, unix.SIGCONT)
		l.hearsOnce(unix.SIGCONT)
		l.end()
	})
}

func TestTheProgramInheritsSignalsAndClosedStreams(t *testing.T) {
	cmd := testenv.Cmd{Dir: t.TempDir()}
	for _, setting := range [][]string{
		{"env", "--default-signal"},
		{"env", "--ignore-signal=HUP,INT,QUIT,ABRT,USR1,PIPE,ALRM,TERM,TSTP,TTOU,URG,XFSZ,WINCH,RTMIN,RTMAX"},
		{"env", "--block-signal"},
		{"sh", "-c", `exec "$@" <&-`, "sh"},
	} {
		for _, show := range [][]string{{"grep", "^Sig[BI]", "/proc/self/status"}, {"ls", "/proc/self/fd"}} {
			output := func(prefix ...string) string {
				return cmd.OK(t, setting[0], slices.Concat(setting[1:], prefix, show)...).Stdout
			}
			expect(t, fmt.Sprint(setting, show), output(testenv.Ptirec(t)), output())
		}
	}
}

// A script starts `app &` with SIGINT ignored.
func TestRealTimeSignalsAndOnesThatWereIgnoredArrive(t *testing.T) {
	bothWays(t, func(t *testing.T, cmd testenv.Cmd, prefix []string) {
		l := listen(t, command(t, cmd, append([]string{"env", "--ignore-signal=INT"}, prefix...), program(t, "listener")))
		// ptirec listens for these just after the program's start, and has ignored them until then.
		time.Sleep(time.Second)
		for _, s := range []syscall.Signal{unix.SIGINT, 40} {
			l.kill(l.pid, s)
			l.hearsOnce(s)
		}
		l.end()
	})
}
