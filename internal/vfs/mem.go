package vfs

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Mem is a file system in memory. Relative names start at its root, and it has
// no symbolic links.
type Mem struct {
	mu      sync.RWMutex
	root    *node
	inodes  uint64
	clock   time.Time
	journal *journal // nil unless it can crash
}

// node is a file or a folder.
type node struct {
	inode   uint64
	mode    fs.FileMode
	modTime time.Time
	data    []byte
	entries map[string]*node
	locks   map[*memFile]bool // true if exclusive
}

// entry is a place in a folder, and what is or will be there.
type entry struct {
	dir  *node
	name string
	node *node // nil for nothing
}

// NewMem makes an empty file system.
func NewMem() *Mem {
	m := new(Mem)
	m.root = m.newNode(fs.ModeDir | 0o777)
	return m
}

func (m *Mem) newNode(mode fs.FileMode) *node {
	m.inodes++
	n := &node{inode: m.inodes, mode: mode, modTime: m.tick()}
	if mode.IsDir() {
		n.entries = map[string]*node{}
	}
	return n
}

// tick is the time, and never the same twice.
func (m *Mem) tick() time.Time {
	if now := time.Now().Round(0); now.After(m.clock) {
		m.clock = now
	} else {
		m.clock = m.clock.Add(1)
	}
	return m.clock
}

// place finds where a name is or would be.
func (m *Mem) place(op, name string) (entry, error) {
	at := entry{node: m.root}
	for part := range strings.FieldsFuncSeq(path.Clean("/"+name), func(r rune) bool { return r == '/' }) {
		if at.node == nil || !at.node.mode.IsDir() {
			return at, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
		}
		at = entry{at.node, part, at.node.entries[part]}
	}
	return at, nil
}

// find finds a name that must exist.
func (m *Mem) find(op, name string) (entry, error) {
	at, err := m.place(op, name)
	if err == nil && at.node == nil {
		err = &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return at, err
}

// add gives a node a name that must be new.
func (m *Mem) add(op, name string, n *node) error {
	at, err := m.place(op, name)
	if err != nil {
		return err
	}
	if at.node != nil {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrExist}
	}
	m.set(entry{at.dir, at.name, n})
	return nil
}

// set changes entries in one step.
func (m *Mem) set(changes ...entry) {
	for _, c := range changes {
		c.apply(c.dir.entries)
		c.dir.modTime = m.tick()
	}
	m.journal.named(changes)
}

func (e entry) apply(entries map[string]*node) {
	if e.node == nil {
		delete(entries, e.name)
	} else {
		entries[e.name] = e.node
	}
}

// Open implements [FS].
func (m *Mem) Open(name string, _ bool) (File, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	at, err := m.find("open", name)
	if err != nil {
		return nil, err
	}
	return &memFile{fs: m, node: at.node}, nil
}

// Create implements [FS].
func (m *Mem) Create(name string, perm fs.FileMode) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.newNode(perm)
	if err := m.add("create", name, n); err != nil {
		return nil, err
	}
	return &memFile{fs: m, node: n}, nil
}

// Stat implements [FS].
func (m *Mem) Stat(name string) (Stat, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	at, err := m.find("stat", name)
	if err != nil {
		return Stat{}, err
	}
	return at.node.stat(), nil
}

func (n *node) stat() Stat {
	return Stat{Mode: n.mode, Size: int64(len(n.data)), ModTime: n.modTime, Inode: n.inode}
}

// Lstat implements [FS].
func (m *Mem) Lstat(name string) (Stat, error) { return m.Stat(name) }

// ReadDir implements [FS].
func (m *Mem) ReadDir(name string) ([]Entry, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	at, err := m.find("list", name)
	if err != nil {
		return nil, err
	}
	if !at.node.mode.IsDir() {
		return nil, &fs.PathError{Op: "list", Path: name, Err: fs.ErrNotExist}
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(at.node.entries)) {
		entries = append(entries, Entry{name, at.node.entries[name].mode.Type()})
	}
	return entries, nil
}

// Mkdir implements [FS].
func (m *Mem) Mkdir(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.add("mkdir", name, m.newNode(fs.ModeDir|0o777))
}

// Remove implements [FS].
func (m *Mem) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	at, err := m.find("remove", name)
	if err != nil {
		return err
	}
	if at.dir == nil || len(at.node.entries) > 0 {
		return &fs.PathError{Op: "remove", Path: name, Err: syscall.ENOTEMPTY}
	}
	m.set(entry{at.dir, at.name, nil})
	return nil
}

// Rename implements [FS].
func (m *Mem) Rename(from, to string, mode RenameMode) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	source, err := m.find("rename", from)
	if err != nil {
		return err
	}
	target, err := m.place("rename", to)
	var left *node
	switch {
	case err != nil:
		return err
	case target.node != nil && mode == NoReplace:
		err = fs.ErrExist
	case source.dir == nil || target.dir == nil || below(to, from) || below(from, to):
		err = fs.ErrInvalid
	case target.node == nil && mode == Exchange:
		err = fs.ErrNotExist
	case target.node == source.node:
		return nil
	case mode == Exchange:
		left = target.node
	case target.node != nil && (len(target.node.entries) > 0 || target.node.mode.IsDir() != source.node.mode.IsDir()):
		err = fs.ErrExist
	}
	if err == nil {
		m.set(entry{source.dir, source.name, left}, entry{target.dir, target.name, source.node})
	}
	return linkError("rename", from, to, err)
}

func below(name, dir string) bool {
	return strings.HasPrefix(path.Clean("/"+name), path.Clean("/"+dir)+"/")
}

// Link implements [FS].
func (m *Mem) Link(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	source, err := m.find("link", from)
	if err != nil {
		return err
	}
	return m.add("link", to, source.node)
}

// SyncDir implements [FS].
func (m *Mem) SyncDir(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	at, err := m.find("sync", name)
	if err == nil {
		m.journal.syncDir(at.node)
	}
	return err
}

// OpenVolume implements [FS].
func (m *Mem) OpenVolume(string, int64) (Volume, bool) { return memVolume{m}, true }

type memVolume struct{ *Mem }

func (memVolume) Include(File, Stat) error { return nil }
func (memVolume) Close() error             { return nil }

func (v memVolume) Sync() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.journal.syncAll()
	return nil
}

// Resolve implements [FS].
func (m *Mem) Resolve(name string) (string, error) { return path.Clean("/" + name), nil }
