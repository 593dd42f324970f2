package record

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ptitrace/record/shim"
)

// preload returns the settings that put the shim into the program.
func (r *recording) preload() ([]string, error) {
	if r.Debug != nil {
		r.Debug("preloading " + r.shim)
	}
	var env []string
	// The dynamic linker would complain, on the program's stderr, of a library of the wrong class.
	if inspect(r.Command[0]) != thirtyTwoBit {
		env = []string{
			prepend("LD_PRELOAD", r.shim, usersPreloads()),
			// AddressSanitizer otherwise refuses to start behind a preload.
			prepend("ASAN_OPTIONS", "verify_asan_link_order=0", os.Getenv("ASAN_OPTIONS")),
		}
	}
	if library := r.OpenCLLibrary; library != "" {
		if strings.ContainsRune(library, '/') {
			if _, err := os.Stat(library); err != nil {
				return nil, fmt.Errorf("--opencl-library: %w", err)
			}
			library, _ = filepath.Abs(library)
		}
		env = append(env, "PTITRACE_OPENCL_LIBRARY="+library)
	}
	return env, nil
}

func prepend(name, value, rest string) string {
	return strings.TrimSuffix(name+"="+value+":"+rest, ":")
}

// usersPreloads is LD_PRELOAD without the shim of a ptirec that runs this one. Two shims would each record every call.
func usersPreloads() string {
	libraries := strings.FieldsFunc(os.Getenv("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' })
	return strings.Join(slices.DeleteFunc(libraries, func(path string) bool {
		target, _ := os.Readlink(path) // of a shim in memory
		return strings.Contains(filepath.Base(cmp.Or(target, path)), "libptirec-")
	}), ":")
}

// sessionVariable tells the shim how to open these files of ours, and how to know them.
func sessionVariable(files ...*os.File) string {
	var words []string
	for _, file := range files {
		var st unix.Stat_t
		_ = unix.Fstat(int(file.Fd()), &st)
		words = append(words, fmt.Sprintf("%s,%d", shim.SharedName(file.Fd()), st.Ino))
	}
	return "PTITRACE_SESSION=" + strings.Join(words, ",")
}

// An obstacle keeps the shim out of a program.
type obstacle string

const (
	thirtyTwoBit obstacle = "is a 32-bit program, and the recorder is 64-bit"
	static       obstacle = "is statically linked, so the recorder cannot be loaded into it"
	setuid       obstacle = "is setuid or setgid, so the system does not let the recorder into it"
)

func inspect(program string) obstacle {
	path := locate(program)
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := os.Stat(path)
	switch {
	case file.Class == elf.ELFCLASS32:
		return thirtyTwoBit
	case !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return static
	case err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0:
		return setuid
	default:
		return ""
	}
}
