package spool

import (
	"bytes"
	"io"
	"testing"
)

func TestSpoolsShareTheirMemory(t *testing.T) {
	spools := make([]Spool, 12)
	for i := range spools {
		for _, offset := range []int64{0, 2 << 20} {
			if _, err := spools[i].WriteAt([]byte{byte(i + 1)}, offset); err != nil || spooled.Load() > spoolMemory {
				t.Fatalf("%d bytes in memory, %v", spooled.Load(), err)
			}
		}
	}
	for i := range spools {
		want := make([]byte, 2<<20+1)
		want[0], want[2<<20] = byte(i+1), byte(i+1)
		if got, err := io.ReadAll(io.NewSectionReader(&spools[i], 0, 3<<20)); !bytes.Equal(got, want) {
			t.Errorf("spool %d reads back wrong, %v", i, err)
		}
		spools[i].Close()
	}
	if spooled.Load() != 0 {
		t.Errorf("%d bytes were never given back", spooled.Load())
	}
}
