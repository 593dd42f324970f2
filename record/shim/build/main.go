// Command build compiles the shim into the folder from which ptirec embeds it.
// It honours CC and CFLAGS.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"ptitrace/record/shim"
)

func main() {
	arch := flag.String("arch", runtime.GOARCH, "the architecture that CC compiles for")
	dir := flag.String("o", "record/shim/prebuilt", "the folder to write to")
	flag.Parse()
	if err := build(*dir, *arch); err != nil {
		log.Fatal(err)
	}
}

func build(dir, arch string) error {
	library, err := shim.Compile(strings.Fields(os.Getenv("CFLAGS"))...)
	if err != nil {
		return err
	}
	// Whatever is in the folder is embedded, so only this one stays.
	others, _ := filepath.Glob(filepath.Join(dir, "*.so"))
	for _, other := range others {
		if err := os.Remove(other); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, shim.Variant(shim.Name(arch), library)), library, 0o600)
}
