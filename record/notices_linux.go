package record

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ptitrace/format"
	"ptitrace/record/ring"
)

// maxNotes keeps a script that starts thousands of programs from burying a report.
const maxNotes = 10

// notices receives what the shim has to say outside its rings.
type notices struct {
	pipe  *os.File
	fd    int
	debug func(string)
	buf   []byte
	noted map[format.Note]bool
	// first is the first text of each kind.
	first map[uint32]string
}

func newNotices(debug func(string)) (*notices, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, fmt.Errorf("creating a pipe: %w", err)
	}
	_, _ = unix.FcntlInt(uintptr(fds[0]), unix.F_SETPIPE_SZ, 1<<20) // a full pipe drops notices
	return &notices{
		pipe: os.NewFile(uintptr(fds[1]), "notices"), fd: fds[0], debug: debug,
		buf: make([]byte, binary.Size(ring.Notice{})), noted: map[format.Note]bool{}, first: map[uint32]string{},
	}, nil
}

func (n *notices) read(note func(format.Note)) {
	for {
		var notice ring.Notice
		size, _ := unix.Read(n.fd, n.buf)
		if _, err := binary.Decode(n.buf[:max(size, 0)], binary.LittleEndian, &notice); err != nil {
			return
		}
		raw, _, _ := bytes.Cut(notice.Text[:], []byte{0})
		text := strings.ToValidUTF8(string(raw), "\uFFFD")
		if n.first[notice.Kind] == "" {
			n.first[notice.Kind] = text
		}
		said, lasting := explain(notice.Kind, text)
		if n.debug != nil {
			n.debug(fmt.Sprintf("pid %d: %s", notice.PID, said.Text))
		}
		if lasting && !n.noted[said] && (len(n.noted) < maxNotes || said.Loss) {
			n.noted[said] = true
			note(said)
		}
	}
}

// explain words a notice, and says whether it belongs in the trace.
func explain(kind uint32, text string) (note format.Note, lasting bool) {
	switch kind {
	case ring.NoticeLibrary:
		note.Text = "hooked " + text
	case ring.NoticeRebound:
		note.Text = "redirected the API imports of " + text
	case ring.NoticeUncalled:
		note.Text = "loaded " + text + " and made no call to it"
	case ring.NoticeNoLibrary:
		note.Text = "found no library to forward to: " + text
	case ring.NoticeEscaped:
		note.Text = filepath.Base(text) + " was started without the recorder's environment, so any calls that it made are not in the trace"
		lasting = true
	case ring.NoticeUnseen:
		note.Text = "some calls were out of the recorder's reach: " + text + " used an object that no recorded call created"
		lasting = true
	case ring.NoticeNoCapture:
		note.Text = "launches of " + text + " were not captured: it could not reach the recorder's socket, as happens in another network namespace"
		lasting = true
	case ring.NoticeRemark:
		note.Text = text
		lasting = true
	default:
		note = format.Note{Text: "calls of a process are missing: " + text, Loss: true}
		lasting = true
	}
	return note, lasting
}

// whyEmpty says why a run recorded no call, given how many processes reached the shim.
func (r *recording) whyEmpty(processes int) string {
	first := r.notices.first
	switch obstacle := inspect(r.Command[0]); {
	case processes > 0 && r.Conditional:
		return "collection was never switched on (set PTI_ENABLE_COLLECTION=1)"
	case obstacle != "":
		return r.Command[0] + " " + string(obstacle)
	case first[ring.NoticeNoLibrary] != "":
		return "there was no OpenCL library to forward to (" + first[ring.NoticeNoLibrary] + "); name one with --opencl-library"
	case first[ring.NoticeEscaped] != "":
		return "no OpenCL or Level Zero library was loaded in a process that the recorder could reach"
	case first[ring.NoticeUncalled] != "":
		return "the program loaded " + first[ring.NoticeUncalled] + " but made no call to it"
	default:
		return "no OpenCL or Level Zero library was loaded"
	}
}
