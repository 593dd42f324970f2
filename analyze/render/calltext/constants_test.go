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
	declared := map[string]bool{}
	for header, pkg := range map[string]string{
		"CL/cl.h": "opencl-c-headers", "CL/cl_ext.h": "opencl-c-headers", "CL/cl_gl.h": "opencl-c-headers",
		"CL/cl_egl.h": "opencl-c-headers", "level_zero/ze_api.h": "libze-dev",
	} {
		text, err := os.ReadFile(testenv.File(t, "/usr/include/"+header, pkg))
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range regexp.MustCompile(`(?m)^#define (CL_\w+) |^\s+(ZE_\w+) = `).FindAllStringSubmatch(string(text), -1) {
			declared[m[1]+m[2]] = true
		}
		c.Include(header)
	}
	ours := map[string]bool{}
	for _, f := range constants.Families() {
		for value, name := range f.Names {
			if ours[name] = true; declared[name] {
				c.Equal("(long long)"+name, value)
			} else if strings.HasPrefix(name, "CL_") && !strings.HasSuffix(name, "_KHR") { // Later headers rename some of these.
				t.Errorf("the headers have no %s", name)
			}
		}
	}
	for name := range declared {
		if isError := strings.HasPrefix(name, "CL_INVALID_") || strings.HasPrefix(name, "ZE_RESULT_ERROR_"); isError && !ours[name] && !strings.HasSuffix(name, "_IMG") {
			t.Errorf("%s is missing", name)
		}
	}
	c.Check(t)
}

func TestEveryFamilyOfFlagsIsListed(t *testing.T) {
	for _, f := range format.Builtin().Functions {
		for _, p := range f.Params {
			if names := familyOf(&f, &p); p.Enum != "" && p.Data != "bytes" && (names == nil || strings.HasSuffix(p.Enum, "_flags") && !names.Flags) {
				t.Errorf("%s: %s needs the family %s", f.Name, p.Name, p.Enum)
			}
		}
	}
}

func TestStatus(t *testing.T) {
	for want, got := range map[string][]byte{
		"CL_INVALID_ARG_SIZE (-51)":                        AppendStatus(nil, &format.Function{API: format.OpenCL}, -51),
		"UNKNOWN (-9999)":                                  AppendStatus(nil, &format.Function{API: format.OpenCL}, -9999),
		"ZE_RESULT_SUCCESS (0)":                            AppendStatus(nil, &format.Function{API: format.LevelZero}, 0),
		"ZE_RESULT_ERROR_INVALID_NULL_HANDLE (0x78000005)": AppendStatus(nil, &format.Function{API: format.LevelZero}, 0x78000005),
		"UNKNOWN (3)":                                      AppendStatus(nil, &format.Function{API: "another"}, 3),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
