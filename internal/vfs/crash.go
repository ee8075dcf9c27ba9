package vfs

import (
	"bytes"
	"maps"
	"slices"
)

// sector is the unit that a disk writes whole.
const sector = 512

// journal holds what a Mem has on its imagined disk, and the changes that have
// not been synced there. A nil journal records nothing.
type journal struct {
	data    map[*node][]byte
	entries map[*node]map[string]*node
	edits   map[*node][]edit
	steps   [][]entry // changes to folders, oldest first; each happens whole or not at all
}

// NewCrashable makes an empty file system that can [Mem.Crash].
func NewCrashable() *Mem {
	m := NewMem()
	m.journal = &journal{data: map[*node][]byte{}, entries: map[*node]map[string]*node{}, edits: map[*node][]edit{}}
	return m
}

func (j *journal) edited(n *node, e edit) {
	if j != nil {
		j.edits[n] = append(j.edits[n], edit{e.offset, bytes.Clone(e.data)})
	}
}

func (j *journal) named(step []entry) {
	if j != nil {
		j.steps = append(j.steps, slices.Clone(step))
	}
}

func (j *journal) sync(n *node) {
	if j == nil {
		return
	}
	for _, e := range j.edits[n] {
		j.data[n] = e.apply(j.data[n])
	}
	delete(j.edits, n)
}

func (j *journal) syncAll() {
	if j == nil {
		return
	}
	for n := range j.edits {
		j.sync(n)
	}
	for _, step := range j.steps {
		store(j.entries, step)
	}
	j.steps = nil
}

// syncDir stores the steps in dir. A rename between folders belongs to the one that it moves to.
func (j *journal) syncDir(dir *node) {
	if j == nil {
		return
	}
	var waiting [][]entry
	for _, step := range j.steps {
		if step[len(step)-1].dir != dir {
			waiting = append(waiting, step)
			continue
		}
		store(j.entries, step)
		for i := range waiting { // an older change can no longer undo this one
			waiting[i] = slices.DeleteFunc(waiting[i], func(old entry) bool {
				return slices.ContainsFunc(step, func(e entry) bool { return e.dir == old.dir && e.name == old.name })
			})
		}
	}
	j.steps = slices.DeleteFunc(waiting, func(step []entry) bool { return len(step) == 0 })
}

func store(folders map[*node]map[string]*node, step []entry) {
	for _, e := range step {
		if folders[e.dir] == nil {
			folders[e.dir] = map[string]*node{}
		}
		e.apply(folders[e.dir])
	}
}

// Crash is a copy of a file system from [NewCrashable] as a power cut might
// leave it. It asks keepName about each unsynced change to a folder, and
// keepData about each unsynced sector of a write, growth of a file and
// truncation, in an order that depends only on the changes.
func (m *Mem) Crash(keepName, keepData func() bool) *Mem {
	m.mu.RLock()
	defer m.mu.RUnlock()
	c := crash{from: m.journal, to: NewCrashable(), keepData: keepData,
		folders: map[*node]map[string]*node{}, copies: map[*node]*node{}}
	for dir, entries := range m.journal.entries {
		c.folders[dir] = maps.Clone(entries)
	}
	for _, step := range m.journal.steps {
		if keepName() {
			store(c.folders, step)
		}
	}
	c.to.root, c.to.inodes = c.copy(m.root), m.inodes
	return c.to
}

type crash struct {
	from     *journal
	to       *Mem
	keepData func() bool
	folders  map[*node]map[string]*node
	copies   map[*node]*node
}

func (c *crash) copy(n *node) *node {
	twin := &node{inode: n.inode, mode: n.mode, modTime: n.modTime}
	c.copies[n] = twin
	if !n.mode.IsDir() {
		twin.data = c.tear(n)
		c.to.journal.data[twin] = bytes.Clone(twin.data)
		return twin
	}
	twin.entries = map[string]*node{}
	for _, name := range slices.Sorted(maps.Keys(c.folders[n])) {
		child := c.folders[n][name]
		if seen := c.copies[child]; seen == nil {
			twin.entries[name] = c.copy(child)
		} else if !child.mode.IsDir() { // a folder never has two names
			twin.entries[name] = seen
		}
	}
	c.to.journal.entries[twin] = maps.Clone(twin.entries)
	return twin
}

// tear is a file with some of its unsynced changes. A sector reaches the disk
// as it stood after some write to it, so it never holds a write without the
// earlier ones.
func (c *crash) tear(n *node) []byte {
	disk, cache := bytes.Clone(c.from.data[n]), bytes.Clone(c.from.data[n])
	for _, e := range c.from.edits[n] {
		cache = e.apply(cache)
		end := e.offset + int64(len(e.data))
		if (e.data == nil || end > int64(len(disk))) && c.keepData() {
			disk = edit{offset: end}.apply(disk)
		}
		if e.data == nil {
			continue
		}
		for at := e.offset / sector * sector; at < end; at += sector {
			if c.keepData() {
				disk = edit{at, cache[at:min(at+sector, int64(len(cache)))]}.apply(disk)
			}
		}
	}
	return disk
}
