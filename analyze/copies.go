package analyze

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"ptitrace/format"
)

// recordingID is equal for the files that hold one recording: a trace, another name for it,
// and its copies, also if they are redacted or cut off. Two recorders do not start in one nanosecond.
type recordingID struct {
	wallStart         int64
	recorderPID, rank int
	job               string
}

func recordingOf(t *Trace) recordingID {
	return recordingID{t.Header.WallStart, t.Header.Recorder, t.Header.Rank, t.RedactedJob()}
}

// RedactedJob is the job ID as a redacted copy of the trace has it. Open MPI puts a host name in the real one.
func (t *Trace) RedactedJob() string {
	if t.Header.Job == "" || t.Header.Redacted {
		return t.Header.Job
	}
	return StandIn(t.Header.Job)
}

// StandIn is what redaction puts in place of a text: a short hash, so that what was equal stays equal.
func StandIn(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("redacted-%x", sum[:4])
}

// withoutCopies keeps the most complete file of each recording, and gives it a note about each of the others.
func withoutCopies(sources []source) []source {
	kept := map[recordingID]*Trace{}
	for _, s := range sources {
		if s.err != nil {
			continue
		}
		id := recordingOf(s.trace)
		if kept[id] == nil || slices.Compare(completeness(s.trace), completeness(kept[id])) > 0 {
			kept[id] = s.trace
		}
	}
	return slices.DeleteFunc(sources, func(s source) bool {
		if s.err != nil || kept[recordingOf(s.trace)] == s.trace {
			return false
		}
		original := kept[recordingOf(s.trace)]
		text := fmt.Sprintf("%s holds the same recording as %s, and is left out", s.trace.Path, original.Path)
		original.Notes = append(original.Notes, format.Note{Text: text})
		s.trace.file.Close()
		return true
	})
}

// completeness ranks the files of one recording: by their readable rows, then by having lost
// nothing else, then by not being redacted. It reads the whole file, to find any damage.
func completeness(t *Trace) []int {
	var decoder format.Decoder
	rows := 0
	for i, chunk := range t.Chunks() {
		if t.Load(&decoder, i) {
			rows += chunk.Rows
		}
	}
	unredacted := 1
	if t.Header.Redacted {
		unredacted = 0
	}
	return []int{rows, -len(t.Losses()), unredacted}
}
