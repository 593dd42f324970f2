package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ptitrace/format"
	"ptitrace/record/replay/cl"
)

// SameDevice returns the index of the device that a capture was made on, or -1.
// A device that Level Zero drove has the same name in OpenCL, on another platform.
func SameDevice(devices []cl.Device, captured format.Device) int {
	named := func(d cl.Device) bool { return d.Name == strings.TrimSpace(captured.Name) }
	if i := slices.IndexFunc(devices, func(d cl.Device) bool { return named(d) && d.Platform == captured.Platform }); i >= 0 {
		return i
	}
	return slices.IndexFunc(devices, named)
}

// ChooseDevice returns the index of the device that wanted names: by its number,
// as "gpu" or "cpu", or by a part of its or its platform's name. If wanted is
// empty, it is the captured device, else the first GPU, else the first device.
func ChooseDevice(devices []cl.Device, wanted string, captured format.Device) (int, error) {
	if wanted == "" {
		if i := SameDevice(devices, captured); i >= 0 {
			return i, nil
		}
		return max(slices.IndexFunc(devices, func(d cl.Device) bool { return d.IsGPU }), 0), nil
	}
	var matches []int
	var list strings.Builder
	number, err := strconv.Atoi(wanted)
	for i, d := range devices {
		fmt.Fprintf(&list, "\n  %d: %s (%s)", i, d.Name, d.Platform)
		match := strings.Contains(strings.ToLower(d.Name+"\n"+d.Platform), strings.ToLower(wanted))
		if err == nil && number < len(devices) {
			match = i == number
		} else if kind := strings.ToLower(wanted); kind == "gpu" || kind == "cpu" {
			match = d.IsGPU == (kind == "gpu")
		}
		// A mistyped number must not match a model number by chance.
		if match && (err != nil || i == number || len(wanted) > 2) {
			matches = append(matches, i)
		}
	}
	switch {
	case len(matches) == 0:
		return 0, fmt.Errorf("no device matches %q; there are:%s", wanted, &list)
	case slices.ContainsFunc(matches, func(i int) bool { return devices[i].Name != devices[matches[0]].Name }):
		return 0, fmt.Errorf("several devices match %q; give the number of one:%s", wanted, &list)
	}
	return matches[0], nil
}
