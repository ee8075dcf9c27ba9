package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"
)

const (
	// failureLife is how long a failed search for credentials, which may take seconds, stands for those that follow.
	failureLife = 10 * time.Second
	// renewAhead is how long before its end a token is renewed.
	renewAhead = time.Minute
)

// ErrNoCredentials says that the usual places hold none, as opposed to some that do not work.
var ErrNoCredentials = errors.New("no credentials were found")

// Lookup looks for credentials once for all the requests that want them. The zero value is ready.
type Lookup struct {
	once    sync.Once
	turn    chan struct{}
	failure error
	until   time.Time
}

// Do calls find, in its turn, unless that has failed lately.
func (l *Lookup) Do(ctx context.Context, find func() error) error {
	l.once.Do(func() { l.turn = make(chan struct{}, 1) })
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Now().Before(l.until) {
		return l.failure
	}
	err := find()
	if err != nil && ctx.Err() == nil {
		l.failure, l.until = err, time.Now().Add(failureLife)
	}
	return err
}

// Token is a bearer token. A zero Expiry means never.
type Token struct {
	Value  string
	Expiry time.Time
}

func (t Token) lasts(d time.Duration) bool {
	return t.Value != "" && (t.Expiry.IsZero() || time.Until(t.Expiry) > d)
}

// Tokens keeps a bearer token fresh.
type Tokens struct {
	Fetch func(ctx context.Context) (Token, error)

	lookup Lookup
	token  Token
	absent error // why there will never be one
}

// get gives a token, or else why there are no credentials, which a public bucket does not need.
func (t *Tokens) get(ctx context.Context) (value string, absent, err error) {
	err = t.lookup.Do(ctx, func() error {
		if t.absent == nil && !t.token.lasts(renewAhead) {
			switch fresh, err := t.Fetch(ctx); {
			case err == nil:
				t.token = fresh
			case errors.Is(err, ErrNoCredentials) && t.token.Value == "" && ctx.Err() == nil:
				t.absent = err
			case !t.token.lasts(0):
				// A file that the credentials lack is not the user's missing array.
				return fmt.Errorf("%w: cannot sign in; for public data set the storage option anon (%s)", fs.ErrPermission, err.Error())
			}
		}
		value, absent = t.token.Value, t.absent
		return nil
	})
	return value, absent, err
}
