// Package bucket makes a [storage.Store] of a service that holds objects by key, as
// S3, Google Cloud Storage and Azure do. A folder is the keys that begin with its
// name and a slash.
package bucket

import (
	"context"
	"encoding/base64"
	"errors"
	"hash"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/ndslab/ndslab/storage"
)

// A service's errors, beside fs.ErrNotExist for a missing key and those of package remote.
var (
	ErrCondition = errors.New("the condition does not hold")
	// ErrConflict has the whole upload made again.
	ErrConflict = errors.New("another write to the object came between")
	// ErrNotEmpty is for a service with real folders, which go only after what they hold.
	ErrNotEmpty = errors.New("the folder is not empty")
	ErrBadKey   = errors.New("the server's listing holds a bad key")
)

// Service is one bucket's requests. Each is tried once: a [remote.Transient] error has it made again.
type Service interface {
	HeadObject(ctx context.Context, key string) (Object, error)
	// GetObject is a [remote.Get], whose ETag is the version that a condition takes.
	GetObject(ctx context.Context, key, span string) (*http.Response, error)
	ListObjects(ctx context.Context, q Query) (Page, error)
	PutObject(ctx context.Context, d Draft, body *io.SectionReader, when storage.Condition) error
	DeleteObject(ctx context.Context, key string) error
}

// Object describes an object or a folder. A listing leaves out Version and Mark.
type Object struct {
	Key           string
	Dir           bool
	Size          int64
	ModTime       time.Time
	Version, Mark string
}

// Query asks for a page of the keys with a prefix. With a delimiter, those that hold it are given as folders.
type Query struct {
	Prefix, Delimiter string
	Token             string // from the page before
	Limit             int
}

// Page is a part of a listing.
type Page struct {
	Objects []Object
	More    bool
	Token   string
}

// Draft is an object that is being written.
type Draft struct {
	Key string
	// Mark is kept in the object's metadata, and tells which writer made it.
	Mark string
}

// Parts is how a service takes an object in parts, which may come in any order, and again.
type Parts struct {
	Size  int64 // of a part, unless an object would have more than Max
	Max   int64
	Begin func(ctx context.Context, d Draft) (Upload, error)
}

// Upload is an object that is arriving in parts.
type Upload interface {
	// PutPart gives a tag for Complete, which is never empty. Parts are counted from 0.
	PutPart(ctx context.Context, index int64, body *io.SectionReader) (tag string, err error)
	Complete(ctx context.Context, tags []string, when storage.Condition) error
	Abort(ctx context.Context) error
}

// Checksum is the hash of a body, in base 64. It leaves the body unread.
func Checksum(h hash.Hash, body *io.SectionReader) (string, error) {
	_, err := io.Copy(h, io.NewSectionReader(body, 0, body.Size()))
	return base64.StdEncoding.EncodeToString(h.Sum(nil)), err
}

// Scrub removes secrets from what a server said.
func Scrub(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
