package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// controls maps the Intercept Layer's CLI_* variables, which cliprof's users set, to our flags.
var controls = map[string]string{
	"CLI_CallLogging":                      "call-logging",
	"CLI_CallLoggingThreadId":              "tid",
	"CLI_ErrorLogging":                     "error-logging",
	"CLI_LeakChecking":                     "leak-checking",
	"CLI_HostPerformanceTiming":            "host-timing",
	"CLI_DevicePerformanceTiming":          "device-timing",
	"CLI_DemangleKernelNames":              "demangle",
	"CLI_ChromeCallLogging":                "chrome-call-logging",
	"CLI_ChromePerformanceTiming":          "chrome-device-timeline",
	"CLI_ChromePerformanceTimingPerKernel": "chrome-kernel-timeline",
	"CLI_ChromePerformanceTimingInStages":  "chrome-device-stages",
	"CLI_OpenCLFileName":                   "opencl-library",
}

// fromControls sets each flag that is still unset from its CLI_* variable, and names the variables that have no flag.
func (r *reports) fromControls(flags *pflag.FlagSet) error {
	tables := func() bool { return r.HostTiming || r.DeviceTiming || r.Submission }
	hadTables := tables()
	var ignored []string
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(name, "CLI_") {
			continue
		}
		f := flags.Lookup(controls[name])
		switch {
		case f == nil:
			ignored = append(ignored, name)
		case !f.Changed && strings.TrimSpace(value) != "":
			// To the Intercept Layer, any number but 0 is on.
			if n, err := strconv.Atoi(strings.TrimSpace(value)); err == nil && f.Value.Type() == "bool" {
				value = strconv.FormatBool(n != 0)
			}
			if err := setFromVariable(flags, f, name, value); err != nil {
				return err
			}
		}
	}
	// One who asks for timing in cliprof's way expects cliprof's layout.
	r.Cliprof = !hadTables && tables() && r.layout == ""
	if ignored != nil {
		slices.Sort(ignored)
		say("ignored, as there is no counterpart here: " + strings.Join(ignored, ", "))
	}
	return nil
}
