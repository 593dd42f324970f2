//go:build linux

package spirv

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ptitrace/format"
	"ptitrace/internal/testenv"
)

// pipe runs one of the SPIR-V or LLVM tools on data.
func pipe(t testing.TB, data []byte, pkg, tool string, args ...string) []byte {
	t.Helper()
	return []byte(testenv.Cmd{Stdin: bytes.NewReader(data)}.OK(t, testenv.Tool(t, tool, pkg), args...).Stdout)
}

func corners(t testing.TB) []byte {
	return pipe(t, nil, "spirv-tools", "spirv-as", "--target-env", "spv1.2", "testdata/corners.spvasm", "-o", "-")
}

func compiled(t testing.TB, file string, flags ...string) []byte {
	args := []string{"-target", "spir64", "-emit-llvm", "-c", "-o", "-", "../../instcount/testdata/" + file}
	bitcode := pipe(t, nil, "clang-15", "clang-15", append(args, flags...)...)
	return pipe(t, bitcode, "llvm-spirv-15", "llvm-spirv-15", "-o", "-")
}

const tooManyForBits = 1 << 30

func TestRewrittenModulesAreValid(t *testing.T) {
	for kernel, module := range map[string][]byte{
		"corners": corners(t),
		"other":   corners(t),
		"collatz": compiled(t, "collatz.cl", "-O0", "-gline-tables-only"),
		"steps12": compiled(t, "steps.cl", "-O2"),
		"steps40": compiled(t, "steps.cl", "-O2"),
		"calls":   compiled(t, "workloads.cl", "-O0"),
	} {
		for _, workItems := range []uint64{1, tooManyForBits} {
			k, err := Rewrite(module, kernel, workItems)
			if err != nil {
				t.Fatal(err)
			}
			pipe(t, k.Module, "spirv-tools", "spirv-val", "-")
		}
	}
}

func TestListing(t *testing.T) {
	k, err := Rewrite(corners(t), "corners", 1)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, in := range k.Instructions {
		text := regexp.MustCompile(`%\d+`).ReplaceAllString(in.Text, "%N")
		got = append(got, fmt.Sprintf("%s:%d %s", in.File, in.Line, text))
	}
	want := []string{
		"corners.cl:3 %N: %N = OpExtInst %float sqrt %N",
		"corners.cl:3 OpBranchConditional %N %N %N",
		":0 %N: OpBranch %N",
		":0 %N: OpReturnValue %N",
		":0 %N: OpSwitch %way %N 4294967297 %N 7 %N",
		":0 %N: %N = OpFunctionCall %float %helper %float_0.5",
		":0 OpBranch %N",
		":0 %N: OpReturn",
		":0 %N: OpUnreachable",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOffsetsAreThoseOfSpirvDis(t *testing.T) {
	module := compiled(t, "collatz.cl", "-O2", "-gline-tables-only")
	k, err := Rewrite(module, "collatz", 1)
	if err != nil {
		t.Fatal(err)
	}
	disassembly := pipe(t, module, "spirv-tools", "spirv-dis", "--offsets", "-")
	for _, in := range k.Instructions {
		pattern := fmt.Sprintf(`%s\b.*; 0x%08x`, strings.Fields(in.Opcode)[0], in.Offset)
		if !regexp.MustCompile(pattern).Match(disassembly) {
			t.Errorf("spirv-dis has no %s at %#x", in.Opcode, in.Offset)
		}
	}
}

func TestUnknownInstructionsPassThrough(t *testing.T) {
	module := corners(t)
	sqrt := bytes.Index(module, appendWords(nil, 6<<16|opExtInst))
	module[sqrt], module[sqrt+1] = 0x60, 0xEA // opcode 60000
	k, err := Rewrite(module, "corners", 1)
	if err != nil {
		t.Fatal(err)
	}
	if k.Instructions[0].Opcode != "Op60000" || !bytes.Contains(k.Module, module[sqrt:sqrt+6*4]) {
		t.Errorf("the instruction is listed as %q, or was not kept", k.Instructions[0].Text)
	}
}

func TestEitherByteOrderGivesOneResult(t *testing.T) {
	little, big := corners(t), corners(t)
	for word := range slices.Chunk(big, 4) {
		slices.Reverse(word)
	}
	a, errA := Rewrite(little, "corners", 1)
	b, errB := Rewrite(big, "corners", 1)
	if errA != nil || errB != nil || !bytes.Equal(a.Module, b.Module) {
		t.Errorf("the modules differ; errors: %v, %v", errA, errB)
	}
}

func TestParameters(t *testing.T) {
	got := Parameters(corners(t))["corners"]
	want := []format.Parameter{{Name: "out", Type: "float4*"}, {Name: "way", Type: "ulong"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpecialize(t *testing.T) {
	module, err := Specialize(corners(t), map[uint32][]byte{1: {1}, 2: {2, 0, 0, 0, 1, 0, 0, 0}})
	if err != nil {
		t.Fatal(err)
	}
	text := string(pipe(t, module, "spirv-tools", "spirv-dis", "-"))
	if !strings.Contains(text, "OpSpecConstantTrue") || !strings.Contains(text, "OpSpecConstant %ulong 4294967298") {
		t.Errorf("the constants were not set:\n%s", text)
	}
}

func TestEmbedded(t *testing.T) {
	module := corners(t)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in"), module, 0o600); err != nil {
		t.Fatal(err)
	}
	assembly := []byte(`.section .spv; .incbin "` + dir + `/in"`)
	object := pipe(t, assembly, "clang-15", "clang-15", "-x", "assembler", "-c", "-", "-o", "-")
	if !bytes.Equal(Embedded(object), module) || Embedded([]byte("poclbin")) != nil {
		t.Error("want the module from the ELF file, and none from the other")
	}
}

func TestTablesAgreeWithTheGrammar(t *testing.T) {
	tables := map[string]map[uint32]syntax{"spirv.core": opcodes(), "extinst.opencl.std.100": openCLStd()}
	for file, table := range tables {
		data, err := os.ReadFile(testenv.File(t, "/usr/include/spirv/unified1/"+file+".grammar.json", "spirv-headers"))
		if err != nil {
			t.Fatal(err)
		}
		var grammar struct {
			Instructions []struct {
				Opname   string
				Opcode   uint32
				Operands []struct{ Kind string }
			}
		}
		if err := json.Unmarshal(data, &grammar); err != nil {
			t.Fatal(err)
		}
		table = maps.Clone(table)
		for _, in := range grammar.Instructions {
			row := table[in.Opcode]
			typed := len(in.Operands) > 0 && in.Operands[0].Kind == "IdResultType"
			if row.name == in.Opname && typed == strings.HasPrefix(row.operands, "tr") {
				delete(table, in.Opcode)
			}
		}
		if len(table) > 0 {
			t.Errorf("%s does not have %v", file, table)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(corners(f), "corners")
	f.Add(compiled(f, "collatz.cl", "-O2", "-gline-tables-only"), "collatz")
	f.Fuzz(func(t *testing.T, data []byte, kernel string) {
		Parameters(data)
		_, _ = Specialize(Embedded(data), map[uint32][]byte{1: {}, 2: {1}})
		k, err := Rewrite(data, kernel, 1)
		if err != nil {
			return
		}
		if _, err := parse(k.Module); err != nil {
			t.Errorf("the rewritten module does not parse: %v", err)
		}
		if counts, err := k.Counts(make([]byte, k.BufferSize(0)), 0); err != nil || len(counts) != len(k.Instructions) {
			t.Errorf("no work-item gives %d counts and %v", len(counts), err)
		}
	})
}
