package spirv

import (
	"bytes"
	"debug/elf"
)

// Embedded returns the module that a device binary is, or that it carries in a
// section as those of Intel's GPU driver do. It returns nil if there is none.
func Embedded(deviceBinary []byte) []byte {
	if Is(deviceBinary) {
		return deviceBinary
	}
	file, err := elf.NewFile(bytes.NewReader(deviceBinary))
	if err != nil {
		return nil
	}
	for _, s := range file.Sections {
		if size := uint64(len(deviceBinary)); s.Offset <= size && s.FileSize <= size-s.Offset {
			if section := deviceBinary[s.Offset : s.Offset+s.FileSize]; Is(section) {
				return section
			}
		}
	}
	return nil
}
