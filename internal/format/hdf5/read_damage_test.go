package hdf5_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// specimen is a fixture, and where its checksummed structures lie.
type specimen struct {
	data   []byte
	sealed [][2]int
}

var specimens = sync.OnceValue(func() (all []specimen) {
	signatures := regexp.MustCompile("OHDR|OCHK|BTHD|BTLF|BTIN|FRHP|FHIB|FAHD|FADB|EAHD|EAIB|EASB|EADB|SMTB")
	for _, name := range []string{"old.h5", "new.h5", "v2.h5", "types.h5", "virtual.h5", "virtual2.h5"} {
		s := specimen{data: must(os.ReadFile(fixtures + name))}
		for _, match := range signatures.FindAllIndex(s.data, -1) {
			for end := match[1]; end <= min(match[0]+2048, len(s.data)); end++ {
				if wire.Sealed(s.data[match[0]:end]) {
					s.sealed = append(s.sealed, [2]int{match[0], end - wire.ChecksumSize})
					break
				}
			}
		}
		all = append(all, s)
	}
	return all
})

// patched applies edits of an offset (2) and a byte, and mends the checksums so that parsers meet the damage.
func (s specimen) patched(edits []byte) []byte {
	data := slices.Clone(s.data)
	for ; len(edits) >= 3; edits = edits[3:] {
		data[int(binary.LittleEndian.Uint16(edits))%len(data)] = edits[2]
	}
	for _, r := range s.sealed {
		binary.LittleEndian.PutUint32(data[r[1]:], wire.Checksum(data[r[0]:r[1]]))
	}
	return data
}

// explore reads all that it can of a file, and returns what failed.
func explore(t testing.TB, data []byte) (failures []error) {
	ctx, store := t.Context(), storage.NewMemory()
	err := errors.Join(storage.WriteFile(ctx, store, "f.h5", data, storage.Condition{}),
		storagetest.CopyTree(ctx, store, "sources", storage.Local(), fixtures+"sources"))
	if err != nil {
		t.Fatal(err)
	}
	ok := func(_ any, err error) bool {
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err)
		} else if err != nil {
			failures = append(failures, err)
		}
		return err == nil
	}
	if c, err := (hdf5.Format{}).Open(ctx, format.Place{Store: store, Name: "f.h5"}, format.Options{Cache: 1 << 20}); ok(c, err) {
		defer c.Close()
		if root, err := c.Lookup(ctx, "/"); ok(root, err) {
			exploreObject(ctx, root, map[string]bool{}, ok)
		}
	}
	return failures
}

func exploreObject(ctx context.Context, o format.Object, seen map[string]bool, ok func(any, error) bool) {
	if seen[o.ID()] {
		return
	}
	seen[o.ID()] = true
	ok(o.Details(ctx))
	attrs, err := o.Attrs(ctx)
	ok(attrs, err)
	for _, attr := range attrs {
		ok(attr, attr.Err)
	}
	switch o := o.(type) {
	case format.Group:
		links, err := o.Links(ctx)
		ok(links, err)
		for _, link := range links {
			if member, err := o.Open(ctx, format.Link{Name: link.Name}); ok(member, err) {
				exploreObject(ctx, member, seen, ok)
			}
		}
	case format.Dataset:
		ok(o.(format.Object).StoredSize(ctx))
		ok(o.(format.Object).Version(ctx))
		// The first and the last cells along each axis, however long it claims to be.
		sel := o.Info().Shape.All()
		for i, r := range sel {
			sel[i] = nd.Range{Count: min(r.Count, 9), Step: max((r.Count-1)/8, 1)}
		}
		if sel.Shape().Bytes(o.Info().Type.Size) < 1<<20 {
			ok(readCells(ctx, o, sel))
		}
	}
}

func FuzzRead(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 240 {
		edits := make([]byte, 3*(1+i%40))
		for j := range edits {
			edits[j] = byte(rng.Uint32())
		}
		f.Add(uint8(i), edits)
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		explore(t, specimens()[int(which)%len(specimens())].patched(edits))
	})
}

func TestReadVerifiesChecksums(t *testing.T) {
	s := specimens()[2]
	if failures := explore(t, s.data); failures != nil {
		t.Fatal(failures)
	}
	for _, r := range s.sealed {
		data := slices.Clone(s.data)
		data[r[1]] ^= 1
		if failures := explore(t, data); len(failures) == 0 || !errors.Is(failures[0], format.ErrCorrupt) {
			t.Errorf("a bad checksum of %s at %d gives %v", data[r[0]:r[0]+4], r[0], failures)
		}
	}
}

func TestReadTruncated(t *testing.T) {
	whole := openFixture(t, "old.h5")
	dir := copyFixtures(t)
	var failed, read int
	for size := int64(len(specimens()[0].data)); size > 1000; size -= 97 {
		if err := os.Truncate(dir+"old.h5", size); err != nil {
			t.Fatal(err)
		}
		c := openIn(t, storage.Local(), dir+"old.h5", format.Options{})
		for _, path := range []string{"contiguous", "both", "holes"} {
			got, err := readText(t.Context(), c, path)
			if err == nil && got == must(readText(t.Context(), whole, path)) {
				read++
			} else if failed++; !errors.Is(err, format.ErrCorrupt) || !strings.Contains(err.Error(), "truncated") {
				t.Fatalf("with %d bytes, %s is %s, %v", size, path, got, err)
			}
		}
	}
	if failed == 0 || read == 0 {
		t.Errorf("%d reads failed and %d worked; want some of each", failed, read)
	}
}
