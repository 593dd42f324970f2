package capture

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// listener takes the shim's connections, one for each message. The socket is an
// abstract one, so nothing is left behind; both ends check who the other is.
// It blocks in system calls: package net's poller makes a captured launch a tenth slower.
type listener struct {
	// key tells the shim which socket it is.
	key uint32
	fd  int

	serving          sync.WaitGroup
	mu               sync.Mutex
	open             map[int]bool
	closed, released bool
}

func listen() (*listener, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	l := &listener{key: rand.Uint32() | 1, fd: fd, open: map[int]bool{fd: true}}
	if err = unix.Bind(fd, &unix.SockaddrUnix{Name: fmt.Sprintf("@ptitrace-capture-%d", l.key)}); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return l, nil
}

// serve hands each connection to handle, on a goroutine of its own, until close.
func (l *listener) serve(handle func(io.ReadWriter)) {
	l.serving.Go(func() {
		for {
			fd, _, err := unix.Accept4(l.fd, unix.SOCK_CLOEXEC)
			if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNABORTED) {
				continue
			}
			if err != nil {
				// The shim must be refused from now on, and not be left to wait.
				l.release()
				return
			}
			l.serving.Go(func() {
				connection := os.NewFile(uintptr(fd), "shim")
				defer connection.Close()
				if l.admit(fd) {
					defer l.forget(fd)
					handle(connection)
				}
			})
		}
	})
}

func (l *listener) admit(fd int) bool {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || int(peer.Uid) != os.Geteuid() || l.closed {
		return false
	}
	l.open[fd] = true
	return true
}

func (l *listener) forget(fd int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, fd)
}

// close cuts off any process that is still talking, and waits for the handlers.
func (l *listener) close() {
	l.mu.Lock()
	l.closed = true
	for fd := range l.open {
		_ = unix.Shutdown(fd, unix.SHUT_RDWR) // it fails only if the peer has gone already
	}
	l.mu.Unlock()
	l.serving.Wait()
	l.release()
}

// release closes the socket, which also drops the connections that were never accepted.
func (l *listener) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.released {
		l.released = true
		delete(l.open, l.fd)
		unix.Close(l.fd)
	}
}
