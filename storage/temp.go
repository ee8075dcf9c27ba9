package storage

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
)

const (
	tempSuffix = ".ndslab-tmp"
	tagLength  = len(".0123456789abcdef")
	// maxStem keeps a temporary name within the 255 bytes that file systems allow.
	maxStem = 200
)

// TempName is a fresh hidden name beside name, for a file or folder that is
// unfinished: "dir/.name.0123456789abcdef.ndslab-tmp".
func TempName(name string) string {
	dir, base := path.Split(trim(name))
	return fmt.Sprintf("%s.%s.%016x%s", dir, tempStem(base), rand.Uint64(), tempSuffix)
}

type draftAboveKey struct{}

// DraftAbove has a file that is created under a context wait for its commit in the folder above
// its own. That is for a folder in which other programs would read even a hidden file.
func DraftAbove(ctx context.Context) context.Context {
	return context.WithValue(ctx, draftAboveKey{}, true)
}

// tempStem is the part of a temporary name that says what it is for.
func tempStem(base string) string {
	if IsTemp(base) {
		return base[1 : len(base)-tagLength-len(tempSuffix)]
	}
	if len(base) > maxStem {
		return strings.ToValidUTF8(base[:maxStem], "")
	}
	return base
}

// IsTemp reports whether the last part of a name was made by [TempName].
func IsTemp(base string) bool {
	rest, ok := strings.CutSuffix(base, tempSuffix)
	if !ok || len(rest) <= tagLength || rest[0] != '.' {
		return false
	}
	tag := rest[len(rest)-tagLength:]
	return tag[0] == '.' && strings.Trim(tag[1:], "0123456789abcdef") == ""
}

// IsTempOf reports whether base was made by [TempName] for a name that ends as name does.
func IsTempOf(base, name string) bool {
	return IsTemp(base) && tempStem(base) == tempStem(path.Base(name))
}

// join is path.Join that leaves ".." alone.
func join(dir, base string) string {
	if dir == "." {
		return base
	}
	return strings.TrimSuffix(dir, "/") + "/" + base
}
