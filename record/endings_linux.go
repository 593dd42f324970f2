package record

import (
	"maps"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"ptitrace/format"
	"ptitrace/record/ring"
)

// endings works out how each process that made calls has ended. Its parent's word is final. If no
// parent tells, the kernel may, since Linux 6.15. What the process said of itself comes last.
type endings struct {
	region *ring.Region
	write  func(format.Ending)
	// open has the processes whose ending has not been written.
	open map[uint32]*recorded
}

// recorded is a process that has made calls. Its pid and its parent's are those of its own namespace.
type recorded struct {
	ring.Owner
	name   string
	parent int
	said   format.Ending
	pidfd  int // or -1
}

// mostPidfds leaves descriptors for the rest of ptirec.
const mostPidfds = 256

func (e *endings) began(n ring.Notice) {
	p := &recorded{
		Owner: ring.Owner{Process: n.Process, PID: n.PID, Sign: ring.Sign(n.Status)},
		name:  n.Text, parent: n.Other, pidfd: -1,
	}
	// In another namespace the pid is someone else's, with another parent.
	if status, err := readStatus(p.PID); err == nil && status.parent == p.parent && len(e.open) < mostPidfds {
		p.pidfd, _ = unix.PidfdOpen(p.PID, 0)
	}
	e.open[n.Process] = p
}

// heard notes what a process says of its own end. The zero value takes that back.
func (e *endings) heard(process uint32, ending format.Ending) {
	if p := e.open[process]; p != nil {
		p.said = ending
	}
}

// reaped takes a parent's word. Processes in two namespaces may have the same pid and the
// same parent's pid; then it is about the one that has ended, and no use if both have.
func (e *endings) reaped(parent, pid int, exit Exit) {
	var meant []*recorded
	for _, p := range e.open {
		switch {
		case p.PID != pid || p.parent != parent || p.Sign != ring.NoSign && e.region.Alive(p.Owner):
		case p.said.How == format.ByExec:
			e.settle(p, p.said)
		default:
			meant = append(meant, p)
		}
	}
	if len(meant) == 1 {
		e.settle(meant[0], exit.ending())
	}
}

// finish writes the rest. It follows the last notices, and running is what was alive before those were read.
func (e *endings) finish(running map[uint32]bool) {
	for _, id := range slices.Sorted(maps.Keys(e.open)) {
		p := e.open[id]
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		switch {
		case p.said.How == format.ByExec:
			e.settle(p, p.said)
		case unix.IoctlPidfdInfo(p.pidfd, &info) == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0:
			e.settle(p, exitOf(syscall.WaitStatus(info.Exit_code)).ending())
		case p.said.How != "":
			e.settle(p, p.said)
		case !running[id]:
			e.settle(p, format.Ending{How: format.Abruptly})
		}
	}
}

// running lists the open processes that may still run.
func (e *endings) running() map[uint32]bool {
	alive := map[uint32]bool{}
	for id, p := range e.open {
		alive[id] = e.region.Alive(p.Owner)
	}
	return alive
}

func (e *endings) settle(p *recorded, ending format.Ending) {
	ending.Process = p.Process
	e.write(ending)
	if p.pidfd >= 0 {
		unix.Close(p.pidfd)
	}
	delete(e.open, p.Process)
}

func (e Exit) ending() format.Ending {
	if e.Signal != 0 {
		return format.Ending{How: format.BySignal, Signal: e.SignalName()}
	}
	return format.Ending{How: format.ByExit, ExitCode: e.Code}
}
