// Package shim carries the C library that ptirec preloads into a program, and
// puts it where the dynamic linker can load it. The C is in the folder c.
package shim

//go:generate go run ./gen

import (
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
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

// Name is the shim's file name. It changes with the source, so a stale build is never loaded.
func Name(arch string) string {
	a, b := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	files, _ := source.ReadDir("c")
	for _, file := range files {
		text, _ := source.ReadFile("c/" + file.Name())
		_, _ = a.Write(text)
		_, _ = b.Write(text)
	}
	return fmt.Sprintf("libptirec-%s-%08x%08x.so", arch, a.Sum32(), b.Sum32())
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
	link := []string{"-shared", "-Wl,--strip-debug", "-o", "shim.so", "-Wl,-z,now,-z,relro,-z,nodelete,--entry=witness"}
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

// variant tells apart shims of one source that need different C libraries, since
// the machines of a cluster may share a home folder. It also says how to get this one.
func variant(name string) (id uint32, contents func() ([]byte, error)) {
	if ready, err := prebuilt.ReadFile("prebuilt/" + name); err == nil {
		return crc32.ChecksumIEEE(ready), func() ([]byte, error) { return ready, nil }
	}
	system, _ := os.ReadFile("/etc/os-release")
	return crc32.ChecksumIEEE(system), func() ([]byte, error) { return Compile() }
}
