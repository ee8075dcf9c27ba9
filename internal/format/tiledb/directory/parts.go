package directory

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

// Share is a change as other processes need it, to add fragments to it or commit it.
type Share struct {
	Dir    string
	File   string // the schema's
	Schema []byte // as its file holds it, so encrypted if the array is
	Time   uint64
	Tag    string // starts the UUID of each of its fragments
	Fresh  bool
}

// Share describes a change that has written nothing.
func (c *Change) Share() (Share, error) {
	if len(c.enums) > 0 {
		return Share{}, format.Unsupportedf("a new array with enumerations cannot be written in parts")
	}
	sealed, err := filter.Seal(c.Schema.Encode(), c.Schema.Version, c.Base.Env.Key)
	return Share{c.Base.Dir, c.Schema.File, sealed, c.Time, fragment.UUID()[16:], c.fresh}, err
}

// Join starts a change that is a part of a shared one. Its Base has the schema and nothing else.
func (s Share) Join(e *Env) (*Change, error) {
	content, err := filter.Unseal(s.Schema, e.Key)
	if err != nil {
		return nil, err
	}
	a := newArray(e, s.Dir)
	if a.Schema, err = schema.Parse(content); err != nil {
		return nil, err
	}
	a.Schema.File = s.File
	c := newChange(a, s.Time)
	c.fresh, c.stem, c.tag = s.Fresh, s.Tag, s.Tag
	return c, nil
}

// Handover ends a part of a shared change, and gives its fragments to whoever commits that.
func (c *Change) Handover() ([]Part, error) {
	if len(c.writers) > 0 {
		return nil, errUnfinished
	}
	c.done = true
	return c.parts, nil
}

// Adopt adds fragments that were handed over. Abort leaves them, for another try.
func (c *Change) Adopt(parts []Part) error {
	for _, p := range parts {
		name, ok := fragment.ParseName(p.Name)
		if !ok || !strings.Contains(p.Name, c.tag) || len(p.Box) != len(c.Schema.Dims) {
			return errors.New("a receipt is for another write")
		}
		p.foreign = true
		c.parts, c.Time = append(c.parts, p), max(c.Time, name.End)
	}
	return nil
}

// Sweep removes the fragments of the shared change that are not committed to the array in dir.
func (s Share) Sweep(ctx context.Context, e *Env, dir string) error {
	listed, err := e.listNamed(ctx, dir+"/"+fragmentsDir)
	if err != nil {
		return err
	}
	c, err := e.loadCommits(ctx, dir)
	if err != nil {
		return err
	}
	losers := slices.DeleteFunc(listed[""], func(name fragment.Name) bool {
		return c.has(name) || !strings.Contains(name.Text, s.Tag)
	})
	return e.Each(ctx, len(losers), func(ctx context.Context, i int) error {
		return e.Store.Remove(ctx, dir+"/"+fragmentsDir+"/"+losers[i].Text)
	})
}
