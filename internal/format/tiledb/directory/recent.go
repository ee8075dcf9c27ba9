package directory

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
)

// recent holds the fragments of the last few arrays that were opened for writing. A committed
// fragment never changes, so a series of small writes need not read each footer every time.
var recent, _ = lru.New[string, map[string]*fragment.Fragment](4)

func (a *Array) recentKey() (key string, kept bool) {
	return a.Env.Store.Traits().Root + "\x00" + a.Dir, a.Env.Writing && a.Env.Key == nil
}

// recall gives the fragments, by name, that an earlier write has read.
func (a *Array) recall() map[string]*fragment.Fragment {
	key, kept := a.recentKey()
	if !kept {
		return nil
	}
	known, _ := recent.Get(key)
	return known
}

func (a *Array) remember() {
	if key, kept := a.recentKey(); kept {
		known := make(map[string]*fragment.Fragment, len(a.Fragments))
		for _, f := range a.Fragments {
			known[f.Name.Text] = f.From(nil)
		}
		recent.Add(key, known)
	}
}
