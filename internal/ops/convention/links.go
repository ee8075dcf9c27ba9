package convention

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// linksAttr is where a group of a format with no links says which of its members
// stand in for one. Each holds a copy of the target, for other programs to read.
const linksAttr = "NDSLAB_LINKS"

// linkRecord is one entry of a linksAttr, which is a JSON object of them by name.
type linkRecord struct {
	Kind   string `json:"kind"`
	Target string `json:"target"`
	File   string `json:"file,omitempty"`

	Dangling bool `json:"dangling,omitempty"` // it leads nowhere, so no member stands in for it
}

// dangling is the Tag of a recorded link that leads nowhere.
type dangling struct{}

// Dangling marks a link for a record as one that leads nowhere.
func Dangling(link format.Link) format.Link {
	link.Tag = dangling{}
	return link
}

// IsDangling reports whether a link has that mark.
func IsDangling(link format.Link) bool { return link.Tag == any(dangling{}) }

// DanglingLinks is the recorded links that lead nowhere, but for those whose names a member has taken.
func DanglingLinks(recorded map[string]format.Link, members []format.Link) (links []format.Link) {
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		if IsDangling(recorded[name]) && !slices.ContainsFunc(members, func(l format.Link) bool { return l.Name == name }) {
			links = append(links, recorded[name])
		}
	}
	return links
}

var linkKinds = []string{object.HardLink: "hard", object.SoftLink: "soft", object.ExternalLink: "external"}

// parseLinks gives nil for text that is not such a record.
func parseLinks(text string) map[string]format.Link {
	var records map[string]linkRecord
	if json.Unmarshal([]byte(text), &records) != nil || len(records) == 0 {
		return nil
	}
	links := map[string]format.Link{}
	for name, r := range records {
		kind := slices.Index(linkKinds, r.Kind)
		if kind < 0 || r.Target == "" || (r.File != "") != (object.LinkKind(kind) == object.ExternalLink) {
			return nil
		}
		links[name] = format.Link{Name: name, Kind: object.LinkKind(kind), Target: r.Target, File: r.File}
		if r.Dangling && links[name].Kind != object.HardLink && name != "." && name != ".." && name != "/" && path.Base(name) == name {
			links[name] = Dangling(links[name])
		}
	}
	return links
}

func linksIn(a format.Attr) map[string]format.Link {
	if a.Name != linksAttr {
		return nil
	}
	return parseLinks(TextOf(a))
}

func RecordOfLinks(links []format.Link) (format.Attr, error) {
	records := map[string]linkRecord{}
	for _, l := range links {
		records[l.Name] = linkRecord{Kind: linkKinds[l.Kind], Target: l.Target, File: l.File, Dangling: IsDangling(l)}
	}
	text, err := json.Marshal(records)
	return format.Attr{Name: linksAttr, Value: nd.Scalar(string(text))}, err
}

// RecordedLinks is the links that the members of a group are said to stand in for.
func RecordedLinks(ctx context.Context, group format.Object) (map[string]format.Link, error) {
	attrs, err := group.Attrs(ctx)
	for _, a := range attrs {
		if links := linksIn(a); links != nil {
			return links, nil
		}
	}
	return nil, format.UnlessDamage(err)
}

// TargetOf is the path that a hard or soft link of the group at a path holds.
func TargetOf(group string, link format.Link) string {
	if path.IsAbs(link.Target) {
		return path.Clean(link.Target)
	}
	return path.Join(group, link.Target)
}
