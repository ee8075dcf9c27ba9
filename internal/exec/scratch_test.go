package exec

import (
	"bytes"
	"errors"
	"testing"
)

func TestScratchOfASecretJobIsNotInTheClear(t *testing.T) {
	text := bytes.Repeat([]byte("plain text "), 3000)
	for _, secret := range []bool{false, true} {
		log := NewJob(Config{Secret: secret}).NewScratch(0)
		offset, err := log.Append([]byte("odd"), text)
		got, stored := make([]byte, len(text)), make([]byte, 8<<10)
		_, raw := log.file.ReadAt(stored, 0)
		if err := errors.Join(err, raw, log.ReadAt(got, offset+3)); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(got, text) || bytes.Contains(stored, text[:11]) == secret {
			t.Errorf("secret: %v; the file starts with %q", secret, stored[:20])
		}
		log.Close()
	}
}

func TestScratchKeepsItsBytesAsItGrows(t *testing.T) {
	log := NewJob(Config{}).NewScratch(64 << 20)
	defer log.Close()
	var want []byte
	for size := 1; len(want) < 3<<20; size = size*2 + 1 {
		part := bytes.Repeat([]byte{byte(len(want)), 7, 9}, size)
		_, err := log.Append(part)
		want = append(want, part...)
		got := make([]byte, len(want))
		if err := errors.Join(err, log.ReadAt(got, 0)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("with %d bytes: %v", len(want), err)
		}
	}
}
