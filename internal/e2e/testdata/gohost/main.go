// Command gohost runs a plugin's work from Go, with no cgo.
package main

import (
	"log"
	"os"

	"github.com/ebitengine/purego"
)

func main() {
	plugin, err := purego.Dlopen(os.Args[1], purego.RTLD_NOW)
	if err != nil {
		log.Fatal(err)
	}
	var work func() int32
	var flush func(uintptr) int32
	purego.RegisterLibFunc(&work, plugin, "work")
	purego.RegisterLibFunc(&flush, plugin, "fflush")
	os.Exit(int(work() + flush(0)))
}
