package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"ndslab": main}) }

// TestScripts runs each file of testdata in a folder that holds the example scans.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			return os.CopyFS(filepath.Join(env.WorkDir, "scans"), os.DirFS("../../examples/stack/scans"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "damage": damage},
	})
}

// exits CODE ARG... runs ndslab, and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err, ok := ts.Exec("ndslab", args[1:]...).(interface{ ExitCode() int }); ok {
		code = err.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// damage FILE OFFSET changes one byte.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	content := []byte(ts.ReadFile(args[0]))
	offset, err := strconv.Atoi(args[1])
	ts.Check(err)
	content[offset] ^= 0x55
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o600))
}
