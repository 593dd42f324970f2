package model

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"ptitrace/format"
	"ptitrace/format/constants"
)

// spellings returns what a guess from a name would look for: the name of a function or a status, a part
// of a function's that begins at a capital and has more of them, or a parameter's that has a capital.
func spellings() map[string]bool {
	all := map[string]bool{}
	for _, f := range format.Builtin().Functions {
		var bounds []int
		for i, c := range f.Name {
			if i == 0 || unicode.IsUpper(c) && unicode.IsLower(rune(f.Name[i-1])) {
				bounds = append(bounds, i)
			}
		}
		bounds = append(bounds, len(f.Name))
		for i, from := range bounds {
			for _, to := range bounds[min(i+2, len(bounds)):] {
				all[f.Name[from:to]] = true
			}
		}
		for _, p := range f.Params {
			all[p.Name] = all[p.Name] || p.Name != strings.ToLower(p.Name)
		}
	}
	for _, api := range []string{format.OpenCL, format.LevelZero} {
		for _, name := range constants.Families()[api+" status"].Names {
			all[name] = true
		}
	}
	return all
}

// A guess from a single word, such as "Get", cannot be told from other text, and passes this test.
func TestNoAnalysisSpellsTheNamesOfAnAPI(t *testing.T) {
	banned := spellings()
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				if text, _ := strconv.Unquote(literal.Value); banned[text] {
					t.Errorf("%s has %s; let the API table say what it means", path, literal.Value)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
