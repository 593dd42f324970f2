package cl

import (
	"fmt"

	"github.com/ebitengine/purego"
)

func openLibrary(path string) (uintptr, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW)
	if err != nil {
		return 0, fmt.Errorf("cannot load OpenCL (Debian's package is ocl-icd-libopencl1): %w", err)
	}
	return handle, nil
}

func findFunction(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }
