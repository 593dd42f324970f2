package host

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ptitrace/record/ring"
	"ptitrace/record/shim"
)

// socketServer lets the program's descendants, and nobody else, find the shared memory. They inherit a variable that
// names the memory by a path in /proc. Those that may not open that path, as in a container, ask for a descriptor on
// the socket that the variable also names. The other side is the shim's os/linux/session.c.
type socketServer struct {
	// variable is the setting, NAME=VALUE, that the descendants inherit.
	variable string
	// The variable holds two secrets. A process sends the key to show that it is a descendant,
	// and ptirec answers with the proof to show that nobody else has taken the socket's name.
	key, proof string
	// files has the path of each file that a process can ask for, by the file's number.
	files map[byte]string
	// path names an abstract socket and, once a process in another network namespace needs it, a socket file.
	path      string
	listeners []*net.UnixListener
	// nested is set once a descendant has begun a recording of its own.
	nested atomic.Bool
}

const (
	sessionPrefix = "PTITRACE_SESSION="
	// nestedRequest is what another ptirec sends in place of a file's number.
	nestedRequest = 'N'
	// socketTimeout bounds one request and its answer.
	socketTimeout = 5 * time.Second
)

// longestSocket leaves room for the 0 at either end of a socket's name.
const longestSocket = len(unix.RawSockaddrUnix{}.Path) - 2

func newSecret() string { return rand.Text()[:ring.SecretBytes] }

func newSocketServer(memory *os.File, shimPath string) *socketServer {
	// A container that can load the shim sees its folder.
	name := "ptirec-" + newSecret()[:12] + ".socket"
	socket := filepath.Join(filepath.Dir(shimPath), name)
	if strings.HasPrefix(socket, "/proc/") || len(socket) > longestSocket {
		socket = filepath.Join("/tmp", name)
	}
	s := &socketServer{
		key: newSecret(), proof: newSecret(), path: socket,
		files: map[byte]string{ring.SharedMemory: shim.SharedName(memory.Fd()), ring.SharedShim: shimPath},
	}
	var st unix.Stat_t
	_ = unix.Fstat(int(memory.Fd()), &st)
	value := fmt.Sprintf("%s,%d,%s,%s,%s", s.files[ring.SharedMemory], st.Ino, s.key, s.proof, socket)
	s.variable = sessionPrefix + value
	s.listen("@" + socket)
	return s
}

// listen serves a socket of that name. It ignores a failure, since the trace names the processes that go unrecorded.
func (s *socketServer) listen(name string) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return
	}
	s.listeners = append(s.listeners, listener)
	go func() {
		// If accepting fails, later processes must be refused, and not be left to wait.
		defer listener.Close()
		for {
			connection, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			go s.answer(connection)
		}
	}()
}

// answer serves one request, which is the key followed by the number of a file.
func (s *socketServer) answer(connection *net.UnixConn) {
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(socketTimeout))
	var request [ring.SecretBytes + 1]byte
	if _, err := io.ReadFull(connection, request[:]); err != nil {
		return
	}
	key, wanted := request[:ring.SecretBytes], request[ring.SecretBytes]
	if subtle.ConstantTimeCompare(key, []byte(s.key)) != 1 {
		return
	}
	if wanted == nestedRequest {
		s.nested.Store(true)
		return
	}
	mode := os.O_RDONLY
	if wanted == ring.SharedMemory {
		mode = os.O_RDWR
	}
	// Each process gets a file that is opened anew, since its lock on the memory must be its own.
	file, err := os.OpenFile(s.files[wanted], mode, 0)
	if err != nil {
		return
	}
	defer file.Close()
	_, _, _ = connection.WriteMsgUnix([]byte(s.proof), unix.UnixRights(int(file.Fd())), nil)
}

// tellOuterRecorder tells a ptirec that runs this one that it will not see our program's calls.
func tellOuterRecorder() {
	// Its shim may have taken the variable out of our environment, but not out of this file.
	environ, _ := os.ReadFile("/proc/self/environ")
	_, rest, _ := strings.Cut("\x00"+string(environ), "\x00"+sessionPrefix)
	value, _, _ := strings.Cut(rest, "\x00")
	parts := strings.SplitN(value, ",", 5)
	if len(parts) < 5 {
		return
	}
	key, socket := parts[2], parts[4]
	for _, name := range []string{"@" + socket, socket} {
		if connection, err := net.DialTimeout("unix", name, socketTimeout); err == nil {
			_ = connection.SetDeadline(time.Now().Add(socketTimeout))
			_, _ = connection.Write(append([]byte(key), nestedRequest))
			_, _ = io.Copy(io.Discard, connection) // until it has taken note
			connection.Close()
			return
		}
	}
}

// close stops listening, and removes the socket's file.
func (s *socketServer) close() {
	for _, listener := range s.listeners {
		listener.Close()
	}
}
