package hdf5

import (
	"reflect"
	"sync"
)

// creating holds the files that transactions of this process are making, only to add an
// object to them. Of two such, the second would lose all its work at its commit.
var creating claims

type claims struct{ sync.Map }

func (c *claims) key(t *tx) any {
	if root := t.at.Store.Traits().Root; root != "" {
		return [2]string{root, t.at.Name}
	}
	return t.at
}

func (c *claims) claim(t *tx) bool {
	if !reflect.ValueOf(c.key(t)).Comparable() {
		return true
	}
	_, taken := c.LoadOrStore(c.key(t), t)
	t.claimed = !taken
	return !taken
}

func (c *claims) release(t *tx) {
	if t.claimed {
		c.Delete(c.key(t))
	}
	t.claimed = false
}
