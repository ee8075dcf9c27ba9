package meta

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
)

// Consolidated is a group's copy of the documents beneath it. Zarr 3 keeps it in
// the group's zarr.json, by the nodes' paths. Zarr 2 keeps it in .zmetadata, by
// the files' paths, with the group's own files too.
type Consolidated struct {
	version int
	doc     Object // the file that holds it
	entries map[string]json.RawMessage
}

const consolidatedMember = "consolidated_metadata"

// NewConsolidated starts an empty copy for a group.
func NewConsolidated(group *Node) *Consolidated {
	c := &Consolidated{version: group.Version(), doc: group.Main(), entries: map[string]json.RawMessage{}}
	if c.version == 2 {
		c.doc = objectOf("zarr_consolidated_format", 1)
		c.Add("", group)
	}
	return c
}

// ParseConsolidated reads a zarr.json or a .zmetadata. It gives nil if that holds no copy.
func ParseConsolidated(version int, doc Object) (*Consolidated, error) {
	c, holder := &Consolidated{version: version, doc: doc}, doc
	if version == 3 {
		var ok bool
		if holder, ok = doc.object(consolidatedMember); !ok {
			return nil, nil
		}
	}
	entries, ok := holder.object("metadata")
	c.entries = map[string]json.RawMessage{}
	for key, text := range entries.All() {
		c.entries[key], ok = text, ok && (text[0] == '{' || isNull(text))
	}
	if !ok {
		return nil, format.Corruptf("the consolidated metadata is malformed")
	}
	return c, nil
}

// ConsolidatedIn names the file in which a group of a version keeps its copy.
func ConsolidatedIn(version int) string {
	if version == 2 {
		return ConsolidatedFile
	}
	return File3
}

// nodeOf is the path of the node that an entry belongs to; that of the group itself is "".
func (c *Consolidated) nodeOf(key string) string {
	if c.version == 2 {
		key, _ = path.Split(key)
	}
	return strings.Trim(key, "/")
}

// Paths lists the nodes beneath the group.
func (c *Consolidated) Paths() []string {
	var paths []string
	for key := range c.entries {
		if at := c.nodeOf(key); at != "" && (c.version == 3 || path.Base(key) != AttrsFile) {
			paths = append(paths, at)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (c *Consolidated) entry(key string) Object {
	doc, _ := Object{values: c.entries}.object(key)
	return doc
}

// Node gives the documents at one of the Paths.
func (c *Consolidated) Node(at string) (*Node, error) {
	if c.version == 3 {
		return NewNode(File3, c.entry(at).Without(consolidatedMember))
	}
	file := ArrayFile
	if _, ok := c.entries[path.Join(at, file)]; !ok {
		file = GroupFile
	}
	n, err := NewNode(file, c.entry(path.Join(at, file)))
	if err == nil {
		n.Attrs = c.entry(path.Join(at, AttrsFile))
	}
	return n, err
}

// Add adds or replaces one node. It refuses one of the other version, which zarr-python cannot see.
func (c *Consolidated) Add(at string, n *Node) (ok bool) {
	switch {
	case n.Version() != c.version:
		return false
	case c.version == 2:
		c.entries[path.Join(at, n.File)], c.entries[path.Join(at, AttrsFile)] = marshal(n.Doc), marshal(n.Attrs)
	case at != "":
		doc := n.Main()
		if !n.IsArray() {
			doc.Set(consolidatedMember, inline(marshal(Object{})))
		}
		c.entries[at] = marshal(doc)
	}
	return true
}

// Drop removes a node and all beneath it.
func (c *Consolidated) Drop(at string) {
	maps.DeleteFunc(c.entries, func(key string, _ json.RawMessage) bool { return strings.HasPrefix(c.nodeOf(key)+"/", at+"/") })
}

func inline(entries json.RawMessage) Object {
	holder := objectOf("kind", "inline", "must_understand", false)
	holder.setRaw("metadata", entries)
	return holder
}

// Text is the file that holds the copy. Its entries are sorted, since zarr-python
// needs a group's members to be together.
func (c *Consolidated) Text() []byte {
	doc, entries := c.doc.Without(), Object{slices.Sorted(maps.Keys(c.entries)), c.entries}
	if c.version == 2 {
		doc.setRaw("metadata", entries.lines("  "))
	} else {
		doc.setRaw(consolidatedMember, inline(entries.lines("    ")).lines("  "))
	}
	return toPython(append(doc.lines(""), '\n'))
}
