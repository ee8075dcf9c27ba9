package http

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/storage/internal/remote"
)

const (
	// maxTags is how many files a session remembers.
	maxTags = 1 << 14
	// How often to ask again for a known version: before a site is seen to have several back ends, and after.
	firstPatience = 32
	mixedPatience = 256
)

// replicas tells a file that has changed from one whose back ends tag it differently, as those do
// that make the tag of an inode or of the time of their own copy. No header shows which it is. So an answer
// with another tag is put aside, and the file is asked for again until the known tag is back, or seems gone.
type replicas struct {
	mu       sync.Mutex
	known    stamp
	twins    map[string]bool // tags served in turn with the known one, with the same size and time
	patience int
}

// stamp is what an answer says of the file's version.
type stamp struct{ tag, modified, size string }

func stampOf(response *http.Response) stamp {
	h := response.Header
	_, total, _ := strings.Cut(h.Get("Content-Range"), "/")
	return stamp{strings.TrimPrefix(h.Get("ETag"), "W/"), h.Get("Last-Modified"), cmp.Or(total, strconv.FormatInt(response.ContentLength, 10))}
}

// steady is get, kept to one version of the file for as long as the site serves that.
func (s *session) steady(file string, get remote.Get) remote.Get {
	return func(ctx context.Context, span string) (*http.Response, error) {
		var a aside
		for {
			response, err := get(ctx, span)
			if err != nil {
				return nil, err
			}
			got := stampOf(response)
			r, ok, _ := s.tags.PeekOrAdd(file, &replicas{known: got, patience: firstPatience})
			if !ok {
				return response, nil
			}
			if tag, accepted := r.judge(got, &a); accepted {
				response.Header.Set("ETag", tag)
				return response, nil
			}
			remote.Discard(response)
		}
	}
}

// aside is the answers that one request has put aside while it waits for a stamp.
type aside struct {
	awaited stamp
	others  []stamp
}

// judge reports whether to use an answer, and under which tag.
func (r *replicas) judge(got stamp, a *aside) (tag string, accepted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.awaited != r.known {
		*a = aside{awaited: r.known}
	}
	switch {
	case got.size != r.known.size:
	case got == r.known || got.tag != "" && got.tag == r.known.tag:
		for _, other := range a.others {
			r.meet(other)
		}
		r.patience = max(r.patience, firstPatience)
		return got.tag, true
	case got.modified == r.known.modified && r.twins[got.tag]:
		return r.known.tag, true
	case len(a.others) < r.patience:
		a.others = append(a.others, got)
		return "", false
	}
	// The file has changed. One that does so with each answer soon costs no more requests.
	r.known, r.twins, r.patience = got, nil, min(r.patience, firstPatience)/4
	return got.tag, true
}

// meet notes a stamp that was served between two of the known one.
func (r *replicas) meet(other stamp) {
	r.patience = mixedPatience
	if other.modified != "" && other.modified == r.known.modified {
		if r.twins == nil {
			r.twins = map[string]bool{}
		}
		r.twins[other.tag] = true
	}
}
