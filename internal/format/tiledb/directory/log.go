package directory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/storage"
)

// Log is a folder of generic tiles that apply in the order of their times:
// an object's metadata, or a group's members.
type Log struct {
	env   *Env
	dir   string
	names []fragment.Name // of every time, less those that a merged file replaces
	// lenient says that files may be in the clear although there is a key: a plain group can hold encrypted arrays.
	lenient bool
}

func (e *Env) openLog(ctx context.Context, dir string) (*Log, error) {
	listed, err := e.listNamed(ctx, dir)
	replaced := map[string]bool{}
	for _, vac := range listed[".vac"] {
		if err == nil && vac.End <= e.Until {
			err = e.lines(ctx, dir+"/"+vac.Text+".vac", replaced)
		}
	}
	names := slices.DeleteFunc(listed[""], func(n fragment.Name) bool { return replaced[n.Text] })
	return &Log{env: e, dir: dir, names: names}, err
}

// OpenMetadata lists the metadata files of an array.
func (e *Env) OpenMetadata(ctx context.Context, dir string) (*Log, error) {
	return e.openLog(ctx, dir+"/"+metadataDir)
}

// past is the files that count at the log's time.
func (l *Log) past() []fragment.Name {
	return slices.DeleteFunc(slices.Clone(l.names), func(n fragment.Name) bool { return n.End > l.env.Until })
}

// replay reads files side by side, and gives them to apply in order.
func (l *Log) replay(ctx context.Context, names []fragment.Name, apply func(fragment.Name, *wire.Reader)) error {
	const atOnce = 32
	for batch := range slices.Chunk(names, atOnce) {
		var contents [atOnce][]byte
		err := l.env.Each(ctx, len(batch), func(ctx context.Context, i int) (err error) {
			file := l.dir + "/" + batch[i].Text
			contents[i], err = l.env.unseal(ctx, file, l.env.Key)
			if l.lenient && errors.Is(err, filter.ErrInTheClear) {
				contents[i], err = l.env.unseal(ctx, file, nil)
			}
			return err
		})
		for i := 0; i < len(batch) && err == nil; i++ {
			r := wire.Reader{Rest: contents[i]}
			apply(batch[i], &r)
			err = within(l.dir+"/"+batch[i].Text, r.Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// append adds a file that applies after all others of its time or earlier.
func (l *Log) append(ctx context.Context, content []byte, suffix uint32, key *filter.Key) error {
	t := l.env.after(l.names)
	name := fragment.NewName(t, t, suffix)
	for _, rival := range l.names {
		if rival.Start == t && rival.Text > name.Text {
			name = outrank(name, rival)
		}
	}
	sealed, err := filter.Seal(content, schema.Written, key)
	if err == nil {
		err = l.env.await(ctx, t)
	}
	if err != nil {
		return err
	}
	// libtiledb takes every file in the folder for an entry.
	return l.env.write(storage.DraftAbove(ctx), l.dir+"/"+name.Text, sealed)
}

// outrank changes the start of a name's UUID, so that it sorts after a rival of the same times.
func outrank(name, rival fragment.Name) fragment.Name {
	times := fmt.Sprintf("__%d_%d_", name.Start, name.End)
	if uuid, ok := strings.CutPrefix(rival.Text, times); ok && len(uuid) >= 12 {
		if n, err := strconv.ParseUint(uuid[:12], 16, 64); err == nil {
			name.Text = fmt.Sprintf("%s%012x%s", times, min(n+1, 1<<48-1), name.Text[len(times)+12:])
		}
	}
	return name
}

// Entry is one key of an object's metadata.
type Entry struct {
	Key     string
	Type    datatype.Type
	Value   []byte
	Deleted bool
}

// Entries reads metadata, sorted by key. Each file holds, to its end:
//
//	u32 + key, u8 deleted, and if not: u8 type, u32 count, elements
func (l *Log) Entries(ctx context.Context) ([]Entry, error) {
	if l.env.Dated && !l.env.Writing {
		if err := l.env.checkKept("the metadata", l.names); err != nil {
			return nil, err
		}
	}
	entries := map[string]Entry{}
	err := l.replay(ctx, l.past(), func(_ fragment.Name, r *wire.Reader) {
		for len(r.Rest) > 0 {
			if key := r.Text(4); r.Bool() {
				delete(entries, key)
			} else {
				t := datatype.Read(r)
				entries[key] = Entry{Key: key, Type: t, Value: r.Bytes(uint64(r.U32()) * uint64(t.Size()))}
			}
		}
	})
	return sortedEntries(entries), err
}

func sortedEntries(entries map[string]Entry) []Entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
}

func encodeEntries(list []Entry) (w wire.Writer, err error) {
	entries := map[string]Entry{}
	for _, e := range list {
		entries[e.Key] = e
	}
	for _, e := range sortedEntries(entries) {
		if len(e.Value) > filter.MaxGeneric {
			return nil, format.Markf(format.ErrLimit, "attribute %q has %d bytes; the limit is 1 GiB", e.Key, len(e.Value))
		}
		w.Text(4, e.Key)
		if w.Bool(e.Deleted); !e.Deleted {
			w.U8(uint8(e.Type))
			w.Len(4, len(e.Value)/e.Type.Size())
			w.Bytes(e.Value)
		}
	}
	return w, nil
}

// AddMetadata writes entries to the metadata of the object in dir, all at once. Of two with one key, the later counts.
func (e *Env) AddMetadata(ctx context.Context, dir string, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	content, err := encodeEntries(entries)
	if err != nil {
		return err
	}
	l, err := e.OpenMetadata(ctx, dir)
	if err == nil {
		err = l.checkShows(ctx, entries)
	}
	if err != nil {
		return err
	}
	return l.append(ctx, content, 0, e.Key)
}

// AddTimeless is AddMetadata for entries that hold at every time.
func (e *Env) AddTimeless(ctx context.Context, dir string, entries []Entry) error {
	first := *e
	first.Dated, first.At = true, 0
	return first.AddMetadata(ctx, dir, entries)
}
