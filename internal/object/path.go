package object

import (
	"path"
	"strings"
)

// Beneath is the rest of a path that is root or lies under it: "" or "/more".
func Beneath(name, root string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path.Clean(name), strings.TrimSuffix(root, "/"))
	return strings.TrimSuffix(rest, "/"), ok && (rest == "" || rest[0] == '/')
}

// MemberPath is not path.Join, which would act on a member named "..".
func MemberPath(group, name string) string {
	if group == "/" {
		return group + name
	}
	return group + "/" + name
}
