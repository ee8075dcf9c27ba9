package wire

import (
	"bytes"
	"context"
	"reflect"
	"testing"
)

type memory []byte

func (m memory) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := bytes.NewReader(m).ReadAt(p, offset)
	if len(p) == 0 {
		return nil
	}
	return err
}

// FuzzRecord seals each body, since a fuzzer would never find the checksum. What
// the record then says must lie within the file, and survive being written again.
func FuzzRecord(f *testing.F) {
	const end = 4 * Sector
	recovered := func(t *testing.T, tail []byte) Tail {
		data := append(make(memory, end), tail...)
		found, err := NewSource(data, int64(len(data)), NewCache(1<<20)).Recover(t.Context(), end)
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	torn := Patch{Addr: Sector - 2, Old: []byte{0, 0, 1, 1}, New: []byte{2, 2, 0, 0}}
	holes := []Hole{{Extent{100, 50}, 3}, {Extent{150, 900}, 7}}
	for _, r := range []Record{{}, {Generation: 9, Released: 5, Holes: holes}, {Busy: true, Atomic: true, Holes: holes, Patches: []Patch{torn, torn}}} {
		raw := r.Encode()
		f.Add(raw[recordPrefix:len(raw)-ChecksumSize], false)
	}
	f.Add(new(Encoder).Int(torn.Addr, 8).U16(len(torn.Old)).Bytes(torn.Old...).Bytes(torn.New...).Data, true)
	f.Fuzz(func(t *testing.T, body []byte, version1 bool) {
		signature := recordSignature
		if version1 {
			signature = recordSignature1
		}
		recovered(t, append([]byte(signature), body...)) // one that was cut short
		tail := recovered(t, Sizes{}.Encoder(signature).U32(len(body)).Bytes(body...).Seal().Data)
		for _, p := range append(tail.Torn, tail.Patches...) {
			if p.Addr < 0 || p.Addr+int64(len(p.Old)) > end || len(p.New) != len(p.Old) {
				t.Fatalf("patch %v does not lie in the file", p)
			}
		}
		if again := recovered(t, tail.Encode()); !reflect.DeepEqual(again.Record, tail.Record) {
			t.Fatalf("%+v came back as %+v", tail.Record, again.Record)
		}
		sink := NewSink(nil, Sizes{Offset: 8, Length: 8}, 0, end)
		sink.Reuse(tail.Next())
		var last Extent
		for len(sink.holes) > 0 {
			size := sink.holes[0].Size
			got := Extent{sink.Alloc(size), size}
			if got.Addr <= 0 || got.end() > end || got.Addr < last.end() && last.Addr < got.end() {
				t.Fatalf("%v was handed out, after %v", got, last)
			}
			last = got
		}
	})
}
