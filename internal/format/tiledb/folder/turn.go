package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/storage"
)

// A change that builds on the array as it was, by new labels or by rows after the
// last, must be the only one that does. Such changes take numbered turns: the commit
// is a .con file whose name holds nothing but the number, so of two rivals only one
// can create it. Since the claim is the commit itself, a killed writer holds nothing.
const turnPrefix = "__0_0_6e6473627475726e"

var errTurnTaken = errRival("appended to the array")

// A shared change fills the array with many fragments, and libtiledb applies those
// of one time in no fixed order. So it must have its time to itself, and claims
// that as a turn is claimed: rivals give their commits the same name.
const claimPrefix = "6e64736274696d65"

var errTimeTaken = errRival("wrote these cells with the same time")

// nextClaim is the first UUID that no commit of the change's time has. One whose fragments were deleted keeps its own.
func (c *Change) nextClaim() string {
	for n := 0; !c.fresh; n++ {
		claim := fmt.Sprintf("%s%016x", claimPrefix, n)
		taken := func(name fragment.Name) bool { return name.Start == c.Time && strings.Contains(name.Text, claim) }
		if !slices.ContainsFunc(c.Base.commits.listed[".con"], taken) {
			return claim
		}
	}
	return ""
}

// lastTurn is the highest turn that is taken, and its file; 0 if there is none.
func (c *commits) lastTurn() (last uint64, file string) {
	for _, name := range c.listed[".con"] {
		rest, ok := strings.CutPrefix(name.Text, turnPrefix)
		digits, _, _ := strings.Cut(rest, "_")
		if n, err := strconv.ParseUint(digits, 16, 64); ok && err == nil && n > last {
			last, file = n, commitsDir+"/"+name.Text+".con"
		}
	}
	return last, file
}

// Extend notes that the change puts rows after the last that Base has on its first dimension.
func (c *Change) Extend() { c.extends = true }

func (c *Change) takesTurn() bool { return !c.fresh && (c.extends || c.evolved()) }

// checkTurn fails if a rival has committed since Base was opened. That includes
// libtiledb, which takes no turns, if it has written where the new rows go.
func (c *Change) checkTurn(ctx context.Context, latest *commits) error {
	if !c.takesTurn() {
		return nil
	}
	a := c.Base
	was, _ := a.commits.lastTurn()
	if is, _ := latest.lastTurn(); is != was {
		return errTurnTaken
	}
	for _, entry := range latest.fragments {
		if !c.extends || a.commits.has(entry.Name) && a.visible(entry.Name) || entry.Start > now() {
			continue
		}
		f, err := a.loadFragment(ctx, entry, nil)
		if err != nil {
			return err
		}
		last := func(f *fragment.Fragment) uint64 { return a.Schema.Dims[0].Index(f.Domain[0].Hi) }
		if f.Domain != nil && !slices.ContainsFunc(a.Fragments, func(old *fragment.Fragment) bool { return last(old) >= last(f) }) {
			return errTurnTaken
		}
	}
	return nil
}

// turn is a commit that a change has tried to write, under a name that a rival may have.
type turn struct {
	file   string
	bundle []byte
}

func (c *Change) takeTurn(ctx context.Context, bundle []byte) error {
	last, _ := c.Base.commits.lastTurn()
	return c.commitAs(ctx, fmt.Sprintf("%s%016x", turnPrefix, last+1), bundle, errTurnTaken)
}

// commitAs writes the commit under a name that a rival may have taken, and then fails with lost.
func (c *Change) commitAs(ctx context.Context, name string, bundle []byte, lost error) error {
	e := c.Base.Env
	c.turn = &turn{fmt.Sprintf("%s/%s/%s_%d.con", c.Base.Dir, commitsDir, name, c.Schema.Version), bundle}
	err := storage.WriteFile(ctx, e.Store, c.turn.file, bundle, storage.Condition{})
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if won, err := c.turn.won(ctx, e); won || err != nil { // a request that was sent twice meets its own file
		return err
	}
	c.turn = nil
	return lost
}

func (t *turn) won(ctx context.Context, e *Env) (bool, error) {
	content, err := e.read(ctx, t.file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && bytes.Equal(content, t.bundle), err
}

// giveUp removes the commit, unless it is a rival's.
func (t *turn) giveUp(ctx context.Context, e *Env) error {
	if won, err := t.won(ctx, e); !won {
		return err
	}
	return e.Store.Remove(ctx, t.file)
}
