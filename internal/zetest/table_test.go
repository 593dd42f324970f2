package zetest

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/testenv"
)

// include holds level_zero/ze_api.h. Set ZETEST_INCLUDE to check against newer headers than the installed ones.
var include = cmp.Or(os.Getenv("ZETEST_INCLUDE"), "/usr/include")

func header(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(testenv.File(t, filepath.Join(include, "level_zero", name), "libze-dev"))
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`//.*`).ReplaceAllString(string(text), "")
}

// The compiler says how large each parameter of the headers is, and whether it is a pointer.
func TestTableAgreesWithTheHeaders(t *testing.T) {
	api := format.Builtin()
	prototypes := regexp.MustCompile(`(?s)ZE_APICALL\s+(ze\w+)\(([^)]*)\);`).FindAllStringSubmatch(header(t, "ze_api.h"), -1)
	if len(prototypes) < 144 {
		t.Fatalf("found only %d prototypes", len(prototypes))
	}
	var c testenv.Assertions
	c.Include("level_zero/ze_api.h")
	declaration := regexp.MustCompile(`(?s)^\s*(.*?)(\w+)\s*$`)
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	for _, prototype := range prototypes {
		name := prototype[1]
		if api.Lookup(name) < 0 {
			t.Errorf("%s is not in the table", name)
			continue
		}
		ours := api.Functions[api.Lookup(name)].Params
		for theirs := range strings.SplitSeq(prototype[2], ",") {
			parts := declaration.FindStringSubmatch(theirs)
			typ, about := parts[1], name+": "+parts[2]
			if len(ours) > 1 && ours[0].Name == parts[2]+"XY" && ours[1].Name == parts[2]+"Z" {
				c.That(fmt.Sprintf("sizeof(%s) == 12", typ), about)
				ours = ours[2:]
				continue
			}
			if len(ours) == 0 || plain(ours[0].Name) != plain(parts[2]) {
				t.Fatalf("%s is not in its place in the table", about)
			}
			p, size := ours[0], format.SizeOf(ours[0].Type)
			ours = ours[1:]
			if p.Type == "ipc" {
				size = 64
			}
			c.That(fmt.Sprintf("sizeof(%s) == %d", typ, size), about)
			if target := fmt.Sprintf("sizeof *(%s)0", typ); p.Data != "" && !strings.Contains(typ, "void") {
				// What is kept is some whole elements, or one structure less its padding.
				kept := fmt.Sprint(format.SizeOf(p.Data))
				if p.Count != "" && p.Count[0] <= '9' {
					kept += " * " + p.Count
				}
				c.That(fmt.Sprintf("%s <= %s && %[2]s - %[1]s < (%[1]s < 16 ? 1 : 8)", kept, target), about)
			}
		}
		if len(ours) > 0 {
			t.Errorf("%s has too many parameters in the table", name)
		}
	}
	c.Check(t, "-I", include)
}

func TestRowsFollowTheirGetterInTheLoadersOrder(t *testing.T) {
	api := format.Builtin()
	tables := regexp.MustCompile(`(?s)_dditable_t\s*\{([^}]*)\}[^{]*?ZE_APICALL\s+(zeGet\w+)`).FindAllStringSubmatch(header(t, "ze_ddi.h"), -1)
	if len(tables) < 20 {
		t.Fatalf("found only %d tables", len(tables))
	}
	for _, table := range tables {
		getter := api.Lookup(table[2])
		if getter < 0 {
			t.Fatalf("%s is not in the table", table[2])
		}
		for i, entry := range regexp.MustCompile(`ze_pfn(\w+)_t\s`).FindAllStringSubmatch(table[1], -1) {
			if got := api.Functions[getter+1+i].Name; got != "ze"+entry[1] {
				t.Errorf("entry %d of %s is ze%s, not %s", i, table[2], entry[1], got)
			}
		}
	}
	for getter, f := range api.Functions {
		if f.Rules["silent"] == "" {
			continue
		}
		rows := 0
		for _, row := range api.Functions[getter+1:] {
			if row.Rules["silent"]+row.Rules["unexported"] != "" {
				break
			}
			rows++
		}
		if !strings.HasSuffix(f.Rules["after"], fmt.Sprintf(",%d)", rows)) {
			t.Errorf("%d rows follow %s, which has %s", rows, f.Name, f.Rules["after"])
		}
	}
}

func TestNewLoaderExportsTheWholeTable(t *testing.T) {
	loader, err := elf.Open(filepath.Join(testenv.Prefix(t, "ze"), "lib", "libze_loader.so.1"))
	if err != nil {
		t.Fatal(err)
	}
	defer loader.Close()
	symbols, err := loader.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	core, found := regexp.MustCompile(`^ze[A-Z]`), 0
	for _, s := range symbols {
		if !core.MatchString(s.Name) || strings.HasPrefix(s.Name, "zeLoader") {
			continue
		}
		if found++; format.Builtin().Lookup(s.Name) < 0 {
			t.Logf("%s is newer than the table, and passes through", s.Name)
			found--
		}
	}
	want := 0
	for _, f := range format.Builtin().Functions {
		if f.API == format.LevelZero && f.Rules["unexported"] == "" {
			want++
		}
	}
	if found != want {
		t.Errorf("the loader exports %d of the table's %d functions", found, want)
	}
}

func TestShimsStructuresAgreeWithTheHeaders(t *testing.T) {
	header(t, "ze_api.h")
	testenv.CC(t, Source("abi.c"), "-I", include)
}
