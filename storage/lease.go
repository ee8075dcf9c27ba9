package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"
)

const (
	// leaseTerm is how long a lease must stay the same before its holder counts as dead.
	leaseTerm = 30 * time.Second
	// leasePause is the longest sleep between looks at a lease.
	leasePause = 250 * time.Millisecond
)

// processID starts the tokens of this process, and liveTokens holds those that are
// in use. So a lease that this process failed to remove is known at once to be dead.
var (
	processID  = rand.Text()
	liveTokens sync.Map
)

// lease is a lock made of conditional writes. Its file holds a token, and a count of renewals.
type lease struct {
	store Store
	name  string
	token string
	stop  func()

	mu       sync.Mutex
	renewals int
	renewed  time.Time
}

func acquireLease(ctx context.Context, s Store, name string) (Lock, error) {
	l := &lease{store: s, name: name, token: processID + rand.Text()}
	liveTokens.Store(l.token, nil)
	if err := l.take(ctx); err != nil {
		l.remove() // a write that reported failure may still have happened
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() { l.keep(ctx) })
	l.stop = func() {
		cancel()
		renewing.Wait()
	}
	return l, nil
}

func (l *lease) take(ctx context.Context) error {
	var seen string
	var since time.Time
	when := Condition{}
	for start, free := time.Now(), true; ; {
		if free {
			if err := l.write(ctx, when); !errors.Is(err, fs.ErrExist) && !errors.Is(err, ErrChanged) {
				return err
			}
		}
		holder, version, err := l.read(ctx)
		if err != nil || holder == l.token { // a request that was sent twice meets its own file
			return err
		}
		if version != seen {
			seen, since = version, time.Now()
		}
		_, live := liveTokens.Load(holder)
		free = version == "" || strings.HasPrefix(holder, processID) && !live || time.Since(since) > cmp.Or(l.store.Traits().Patience, leaseTerm)
		when = Condition{Version: version}
		if free {
			continue
		}
		if err := pause(ctx, start, leasePause); err != nil {
			return err
		}
	}
}

// read gives the token in the file and its version, which are empty if there is none.
func (l *lease) read(ctx context.Context) (holder, version string, err error) {
	text, version, err := ReadVersion(ctx, l.store, l.name, 1<<10)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrChanged) {
		return "", "", nil
	}
	holder, _, _ = strings.Cut(string(text), " ")
	return holder, version, err
}

func (l *lease) write(ctx context.Context, when Condition) error {
	l.renewals++
	start := time.Now()
	text := fmt.Appendf(nil, "%s %d", l.token, l.renewals)
	err := WriteFile(ctx, l.store, l.name, text, when)
	if errors.Is(err, errors.ErrUnsupported) && when.Version != "" { // the look just before is all that such a server allows
		err = WriteFile(ctx, l.store, l.name, text, Condition{Overwrite: true})
	}
	if err == nil {
		l.renewed = start
	}
	return err
}

func (l *lease) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(leaseTerm / 6):
			_ = l.Held(ctx) // the holder hears of a failure when it asks
		}
	}
}

// Held renews the lease, unless that was done so lately that nobody can have taken it.
func (l *lease) Held(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) < leaseTerm/6 {
		return nil
	}
	holder, version, err := l.read(ctx)
	if err != nil {
		return err
	} else if holder != l.token {
		return &fs.PathError{Op: "lock", Path: l.name, Err: ErrChanged}
	}
	return l.write(ctx, Condition{Version: version})
}

func (l *lease) Unlock() {
	l.stop()
	l.remove()
}

func (l *lease) remove() {
	defer liveTokens.Delete(l.token)
	ctx := context.Background()
	ours := time.Since(l.renewed) < leaseTerm/2
	if !ours {
		holder, _, _ := l.read(ctx)
		ours = holder == l.token
	}
	if ours {
		_ = l.store.Remove(ctx, l.name)
	}
}
