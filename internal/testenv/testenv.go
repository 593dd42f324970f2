// Package testenv gives tests what they need from the machine: OpenCL runtimes,
// other people's programs, a C compiler, and our own two commands.
//
// A test that asks for something missing is skipped with the name of the package
// that holds it, and scripts/setup.sh installs it all. In CI that skip is a failure.
//
// A green run, even in CI, may still have skipped the tests that no package can make
// possible: those that need a GPU, root, or a certain kernel, processor or file system.
// Heavy tests run only under `make test-all`. `go test -v` names each skip and its reason.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Root returns the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Missing skips the test, or fails it in CI, because what is not installed.
// pkg is the package that provides it.
func Missing(t testing.TB, what, pkg string) {
	t.Helper()
	stop := t.Skipf
	if os.Getenv("CI") != "" {
		stop = t.Fatalf
	}
	stop("%s is missing: install %s (scripts/setup.sh does)", what, pkg)
}

// Heavy skips a slow test, or one that needs a large package, unless it runs under
// `make test-all`, which sets PTITRACE_TEST_ALL.
func Heavy(t testing.TB) {
	t.Helper()
	if os.Getenv("PTITRACE_TEST_ALL") == "" {
		t.Skip("runs under make test-all")
	}
}

// Tool returns the path of a program on PATH that the Debian package pkg provides.
func Tool(t testing.TB, name, pkg string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name, pkg)
	}
	return path
}

// File returns the first file that matches a glob pattern and that pkg provides.
// Write /usr/lib/*/ for the architecture's library folder.
func File(t testing.TB, pattern, pkg string) string {
	t.Helper()
	found, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	if len(found) == 0 {
		Missing(t, pattern, pkg)
	}
	return found[0]
}

// Python returns the distribution's interpreter, which sees its python3-* packages
// where the one on PATH may not, having checked that it has these modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Tool(t, "/usr/bin/python3", "python3")
	for _, module := range modules {
		const probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
		if Run(t, python, "-c", probe, module).Code != 0 {
			Missing(t, "the Python module "+module, "python3-"+strings.Replace(module, "cv2", "opencv", 1))
		}
	}
	return python
}

// Prefix returns a folder that scripts/setup.sh made under the tools folder, such as
// the conda prefixes "intel", "pocl7" and "ze". It makes the test a heavy one.
func Prefix(t testing.TB, name string) string {
	t.Helper()
	Heavy(t)
	tools := os.Getenv("PTITRACE_TOOLS")
	if tools == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		tools = filepath.Join(cache, "ptitrace-tools")
	}
	return File(t, filepath.Join(tools, name), "the "+name+" prefix")
}
