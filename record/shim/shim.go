// Package shim carries the C library that ptirec preloads into a program, and puts it where the dynamic linker can
// load it. The C is in the folder c, and c/core/shim.h is the place to start reading.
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
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

//go:embed c
var source embed.FS

// prebuilt holds a ready-made shim after make build, and none after a plain go install.
//
//go:embed all:prebuilt
var prebuilt embed.FS

// Soname is the name by which the dynamic linker knows every shim, whatever its file is called.
const Soname = "libptirec.so"

// Name is the shim's file name. It changes with the source, so a stale build is never loaded.
func Name(arch string) string {
	return fmt.Sprintf("libptirec-%s-%s.so", arch, checksum(source))
}

// filesOf lists the files of the embedded source at every depth, in lexical order. Reading it cannot fail.
func filesOf(tree fs.FS) []string {
	var names []string
	_ = fs.WalkDir(tree, "c", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names
}

// checksum covers the path and the content of every file. Every recording begins with it, so it uses two CRCs,
// which the processor computes, and one small buffer: copying whole files would take four times as long.
func checksum(tree fs.FS) string {
	ieee := crc32.NewIEEE()
	castagnoli := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	both := io.MultiWriter(ieee, castagnoli)
	buffer := make([]byte, 8<<10)
	for _, name := range filesOf(tree) {
		_, _ = io.WriteString(both, "\x00"+name+"\x00")
		if file, err := tree.Open(name); err == nil {
			_, _ = io.CopyBuffer(both, file, buffer)
			_ = file.Close()
		}
	}
	return fmt.Sprintf("%08x%08x", ieee.Sum32(), castagnoli.Sum32())
}

// Variant is a file name that tells apart builds of one source which need different C libraries, since the machines
// of a cluster may share a home folder. The mark is something that differs between them: the built library itself,
// or a description of the system that builds it.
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

	var compilers errgroup.Group
	compilers.SetLimit(runtime.NumCPU())
	link := []string{
		"-shared", "-o", "shim.so", "-Wl,--strip-debug", "-Wl,-soname," + Soname, "-Wl,-z,now,-z,relro,-z,nodelete",
	}
	for _, name := range filesOf(source) {
		if path.Ext(name) != ".c" && path.Ext(name) != ".S" {
			continue
		}
		object := name + ".o" // It lies beside its source, since several folders have files of one name.
		link = append(link, object)
		compilers.Go(func() error {
			return runCC(dir, flags, "-std=gnu11", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-c", name, "-o", object)
		})
	}
	if err := compilers.Wait(); err != nil {
		return nil, err
	}
	if err := runCC(dir, flags, append(link, "-ldl", "-lpthread")...); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "shim.so"))
}

// runCC runs the C compiler in dir. The flags come after -O2, so that they can override it.
func runCC(dir string, flags []string, args ...string) error {
	cc := strings.Fields(os.Getenv("CC"))
	if len(cc) == 0 {
		cc = []string{"cc"}
	}
	cmd := exec.Command(cc[0], slices.Concat(cc[1:], []string{"-O2"}, flags, args)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf(
			"this build of ptirec compiles its shim on first use and needs a C compiler (package gcc): %w", err)
	}
	if err != nil {
		return fmt.Errorf("compiling the shim with %s: %w\n%s", cc[0], err, out)
	}
	return nil
}

// find returns the variant that this machine is to use, and a function that reads or compiles it.
func find(name string) (variant string, contents func() ([]byte, error)) {
	if ready, _ := fs.Glob(prebuilt, "prebuilt/*-"+name); ready != nil {
		return filepath.Base(ready[0]), func() ([]byte, error) { return prebuilt.ReadFile(ready[0]) }
	}
	system, _ := os.ReadFile("/etc/os-release")
	return Variant(name, system), func() ([]byte, error) { return Compile() }
}
