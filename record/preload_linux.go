package record

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ptitrace/record/shim"
)

// preload returns the settings that put the shim into the program.
func (r *recording) preload(obstacle obstacle) []string {
	if r.Debug != nil {
		r.Debug("preloading " + r.shim)
	}
	// The dynamic linker would complain, on the program's stderr, of a library of the wrong class.
	if obstacle == thirtyTwoBit {
		return nil
	}
	return []string{
		prepend("LD_PRELOAD", r.shim, usersPreloads()),
		// AddressSanitizer otherwise refuses to start behind a preload.
		prepend("ASAN_OPTIONS", "verify_asan_link_order=0", os.Getenv("ASAN_OPTIONS")),
	}
}

// chosenLibrary checks what --opencl-library names. A name without a slash is for the dynamic linker to find.
func chosenLibrary(name string) (string, error) {
	if strings.ContainsRune(name, '/') {
		file, err := elf.Open(name)
		if _, unopened := errors.AsType[*fs.PathError](err); unopened {
			return "", fmt.Errorf("--opencl-library: %w", err)
		} else if err != nil {
			return "", fmt.Errorf("--opencl-library: %s is not a shared library", name)
		}
		defer file.Close()
		sonames, _ := file.DynString(elf.DT_SONAME)
		if !slices.Contains(sonames, shim.Soname) && !isShim(name) {
			return filepath.Abs(name)
		}
	} else if !isShim(name) {
		return name, nil
	}
	return "", fmt.Errorf("--opencl-library: %s is the recorder's own shim; name an OpenCL loader or driver", name)
}

// isShim goes by the name, and so knows the shims of other releases too.
func isShim(path string) bool {
	target, _ := os.Readlink(path) // of a shim in memory
	return strings.Contains(filepath.Base(cmp.Or(target, path)), "libptirec-")
}

func prepend(name, value, rest string) string {
	return strings.TrimSuffix(name+"="+value+":"+rest, ":")
}

// usersPreloads is LD_PRELOAD without the shim of a ptirec that runs this one. Two shims would each record every call.
func usersPreloads() string {
	libraries := strings.FieldsFunc(os.Getenv("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' })
	return strings.Join(slices.DeleteFunc(libraries, isShim), ":")
}
