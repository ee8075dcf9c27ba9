package exec

import (
	"bytes"
	"testing"
)

func TestReachChangesNoByte(t *testing.T) {
	want := bytes.Repeat([]byte{1, 2, 3}, 3<<20)
	got := bytes.Clone(want)
	f := NewFresh(got[5:])
	for _, end := range []int64{-1, 1, 3 << 20, 1 << 40} {
		f.Reach(t.Context(), end)
	}
	if !bytes.Equal(got, want) || f.next.Load() < int64(len(f.bytes)) {
		t.Errorf("it changed the memory, or stopped at byte %d", f.next.Load())
	}
}
