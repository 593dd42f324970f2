// Package shim carries the C library that ptirec preloads into a program, and
// puts it where the dynamic linker can load it. The C is in the folder c.
package shim

//go:generate go run ./gen

import (
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

//go:embed c
var source embed.FS

// prebuilt holds a ready-made shim after make build, and none after a plain go install.
//
//go:embed all:prebuilt
var prebuilt embed.FS

// Soname is in every shim, whatever its file is called.
const Soname = "libptirec.so"

// Name is the shim's file name. It changes with the source, so a stale build is never loaded.
func Name(arch string) string {
	a, b := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	// Every recording begins with this, and to copy whole files would take four times as long.
	both, buffer := io.MultiWriter(a, b), make([]byte, 8<<10)
	files, _ := source.ReadDir("c")
	for _, entry := range files {
		if file, err := source.Open("c/" + entry.Name()); err == nil {
			_, _ = io.CopyBuffer(both, file, buffer)
		}
	}
	return fmt.Sprintf("libptirec-%s-%08x%08x.so", arch, a.Sum32(), b.Sum32())
}

// Variant tells apart shims of one name that need different C libraries, since the machines
// of a cluster may share a home folder. The mark is whatever differs: the library, or the system.
func Variant(name string, mark []byte) string {
	return fmt.Sprintf("%08x-%s", crc32.ChecksumIEEE(mark), name)
}

// Compile builds the shim with $CC, or cc, and any further flags.
func Compile(flags ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "ptirec-shim-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, source); err != nil {
		return nil, err
	}
	cc := append(strings.Fields(os.Getenv("CC")), "-O2")
	if len(cc) == 1 {
		cc = []string{"cc", "-O2"}
	}
	run := func(args ...string) error {
		cmd := exec.Command(cc[0], append(append(cc[1:len(cc):len(cc)], flags...), args...)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if errors.Is(err, exec.ErrNotFound) {
			return fmt.Errorf("this build of ptirec compiles its shim on first use and needs a C compiler (package gcc): %w", err)
		} else if err != nil {
			return fmt.Errorf("compiling the shim with %s: %w\n%s", cc[0], err, out)
		}
		return nil
	}

	var compilers errgroup.Group
	compilers.SetLimit(runtime.NumCPU())
	link := []string{"-shared", "-Wl,--strip-debug", "-o", "shim.so", "-Wl,-soname," + Soname, "-Wl,-z,now,-z,relro,-z,nodelete"}
	units, _ := fs.Glob(source, "c/*.[cS]")
	for _, unit := range units {
		link = append(link, unit+".o")
		compilers.Go(func() error {
			return run("-std=gnu11", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-c", unit, "-o", unit+".o")
		})
	}
	if err := compilers.Wait(); err != nil {
		return nil, err
	}
	if err := run(append(link, "-ldl", "-lpthread")...); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "shim.so"))
}

// find returns the variant that this machine is to use, and says how to get it.
func find(name string) (variant string, contents func() ([]byte, error)) {
	if ready, _ := fs.Glob(prebuilt, "prebuilt/*-"+name); ready != nil {
		return filepath.Base(ready[0]), func() ([]byte, error) { return prebuilt.ReadFile(ready[0]) }
	}
	system, _ := os.ReadFile("/etc/os-release")
	return Variant(name, system), func() ([]byte, error) { return Compile() }
}
