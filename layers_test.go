package ndslab_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the bottom up. A package imports only from its
// own folder and from lower rows.
var layers = [][]string{
	{"internal/jsonname", "internal/lazy", "internal/recast"},
	{"nd", "internal/vfs", "internal/spool", "internal/guard", "internal/pandas", "internal/moments"},
	{"codec", "storage", "internal/compare"},
	{"internal/format"},
	{"internal/exec", "internal/format/folder", "internal/view"},
	{"internal/format/hdf5", "internal/format/tiledb", "internal/format/zarr", "internal/format/npy", "internal/format/netcdf"},
	{"internal/engine"},
	{"internal/locate", "internal/render", "internal/ranks"},
	{"internal/object"},
	{"internal/ops"},
	{""},
	{"sparse"},
	{"internal"},
	{"capi", "cmd", "examples", "interop", "internal/format/formattest"},
}

// layerOf finds the longest listed folder that holds a package.
func layerOf(pkg string) (row int, folder string) {
	row = -1
	for i, folders := range layers {
		for _, f := range folders {
			if (pkg == f || strings.HasPrefix(pkg, f+"/")) && len(f) >= len(folder) {
				row, folder = i, f
			}
		}
	}
	return row, folder
}

func TestPackagesImportOnlyFromBelow(t *testing.T) {
	const module = "github.com/ndslab/ndslab"
	local := func(pkg string) string { return strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/") }
	listing := must(exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output())
	for line := range strings.Lines(string(listing)) {
		names := strings.Fields(line)
		row, folder := layerOf(local(names[0]))
		for _, name := range names[1:] {
			if !strings.HasPrefix(name, module) {
				continue
			}
			otherRow, otherFolder := layerOf(local(name))
			knowsFormat := folder == "internal/engine" && strings.HasPrefix(otherFolder, "internal/format/")
			if otherFolder != folder && (otherRow >= row || otherRow < 0 || knowsFormat) {
				t.Errorf("%s imports %s", names[0], name)
			}
		}
	}
}

func TestDenseLocalUsersLinkNoArrowAndNoSDK(t *testing.T) {
	deps := strings.Fields(string(must(exec.Command("go", "list", "-deps", ".").Output())))
	for _, heavy := range []string{"github.com/apache/arrow-go", "github.com/aws", "github.com/Azure", "golang.org/x/oauth2", "github.com/colinmarc", "gonum.org"} {
		if slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, heavy) }) {
			t.Errorf("the root package links %s", heavy)
		}
	}
}
