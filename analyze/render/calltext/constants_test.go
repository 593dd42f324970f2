package calltext

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"ptitrace/format"
	"ptitrace/format/constants"
	"ptitrace/internal/testenv"
)

// The compiler is the judge. Names that are newer than the installed headers cannot be checked.
func TestConstantsAgreeWithTheHeaders(t *testing.T) {
	var c testenv.Assertions
	declaration := regexp.MustCompile(`(?m)^#define (CL_\w+) |^\s+(ZE_\w+) = `)
	declared := map[string]bool{}
	for header, pkg := range map[string]string{
		"CL/cl.h": "opencl-c-headers", "CL/cl_ext.h": "opencl-c-headers", "CL/cl_gl.h": "opencl-c-headers",
		"CL/cl_egl.h": "opencl-c-headers", "level_zero/ze_api.h": "libze-dev",
	} {
		text, err := os.ReadFile(testenv.File(t, "/usr/include/"+header, pkg))
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range declaration.FindAllStringSubmatch(string(text), -1) {
			declared[m[1]+m[2]] = true
		}
		c.Include(header)
	}
	ours := map[string]bool{}
	for _, f := range constants.Families() {
		for value, name := range f.Names {
			ours[name] = true
			if declared[name] {
				c.Equal("(long long)"+name, value)
			} else if strings.HasPrefix(name, "CL_") && !strings.HasSuffix(name, "_KHR") {
				// Later headers rename some of those that end in _KHR.
				t.Errorf("the headers have no %s", name)
			}
		}
	}
	for name := range declared {
		isError := strings.HasPrefix(name, "CL_INVALID_") || strings.HasPrefix(name, "ZE_RESULT_ERROR_")
		if isError && !ours[name] && !strings.HasSuffix(name, "_IMG") {
			t.Errorf("%s is missing", name)
		}
	}
	c.Check(t)
}

func TestEveryFamilyOfFlagsIsListed(t *testing.T) {
	for _, f := range format.Builtin().Functions {
		for _, p := range f.Params {
			names := familyOf(&f, &p)
			unlisted := names == nil || strings.HasSuffix(p.Enum, "_flags") && !names.Flags
			if p.Enum != "" && p.Data != "bytes" && unlisted {
				t.Errorf("%s: %s needs the family %s", f.Name, p.Name, p.Enum)
			}
		}
	}
}

func TestStatus(t *testing.T) {
	cl, ze := &format.Function{API: format.OpenCL}, &format.Function{API: format.LevelZero}
	for want, got := range map[string][]byte{
		"CL_INVALID_ARG_SIZE (-51)":                        AppendStatus(nil, cl, -51),
		"UNKNOWN (-9999)":                                  AppendStatus(nil, cl, -9999),
		"ZE_RESULT_SUCCESS (0)":                            AppendStatus(nil, ze, 0),
		"ZE_RESULT_ERROR_INVALID_NULL_HANDLE (0x78000005)": AppendStatus(nil, ze, 0x78000005),
		"UNKNOWN (3)":                                      AppendStatus(nil, &format.Function{API: "another"}, 3),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
