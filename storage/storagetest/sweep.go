package storagetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/storage"
)

// Sweep interrupts a write at each of its system calls, and checks what is left.
type Sweep struct {
	// Start holds the old data, and is not changed. Nil is an empty disk.
	Start *Disk
	// Write is the operation under test.
	Write func(d *Disk) error
	// Check judges a disk, which it may change. If done, Write has returned nil
	// and only the new data will do; otherwise the old will too.
	Check func(d *Disk, done bool) error
	// Seeds is how many of [Disk.Crash]'s states are tried at each call; 0 means 6.
	Seeds int
	// Step makes Faults quicker: it fails only one call in so many, in each mode a different one.
	Step int
	// IgnoreSync takes syncs away, to show that the sweep can fail.
	IgnoreSync func(Call) bool
}

func (s Sweep) disk() *Disk {
	d := cmp.Or(s.Start, NewDisk()).Clone()
	d.IgnoreSync = s.IgnoreSync
	return d
}

// Crashes cuts the power before each call that changes the disk, and after the
// write has returned. It reports how many states it checked, and the first bad one.
func (s Sweep) Crashes() (states int, err error) {
	d := s.disk()
	var mu sync.Mutex
	cut := func(when string, done bool) {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < cmp.Or(s.Seeds, 6) && err == nil; i++ {
			seed := uint64(i)
			if states++; i >= 4 {
				seed = uint64(states)
			}
			if bad := s.Check(d.Crash(seed), done); bad != nil {
				err = fmt.Errorf("after a crash %s, with seed %d: %w", when, seed, bad)
			}
		}
	}
	d.Before = func(call Call) error {
		if !slices.Contains([]string{"Open", "Stat", "List", "ReadAt", "Lock"}, call.Op) {
			cut(fmt.Sprintf("before %v", call), false)
		}
		return nil
	}
	if failed := s.Write(d); failed != nil {
		return states, fmt.Errorf("with no fault: %w", failed)
	}
	cut("once the write had returned", true)
	return states, err
}

// Faults fails the first call, then the second and so on, in each [Mode]. The
// write must report the fault or succeed in spite of it, and must leave no file
// open, nor anything unfinished that it could have removed. It reports how many
// runs it checked, and the first bad one.
func (s Sweep) Faults() (runs int, err error) {
	step := max(s.Step, 1)
	for _, mode := range []Mode{Once, ForGood, DiskFull} {
		for n := 1 + int(mode)%step; ; n += step {
			fault, d := &Fault{N: n, Mode: mode}, s.disk()
			d.Before = fault.Before
			failed := s.Write(d)
			d.Before = nil
			runs++
			if err := s.judge(d, fault, failed); err != nil {
				return runs, fmt.Errorf("after call %d, %v, failed %v, and the write returned %q: %w",
					n, fault.Struck(), mode, fmt.Sprint(failed), err)
			}
			if fault.Struck() == nil {
				break
			}
		}
	}
	return runs, nil
}

func (s Sweep) judge(d *Disk, fault *Fault, failed error) error {
	switch {
	case d.OpenFiles() != 0:
		return fmt.Errorf("%d files are still open", d.OpenFiles())
	case failed != nil && !errors.Is(failed, ErrInjected):
		return errors.New("the error does not give its cause")
	}
	// A fault that strikes the tidying itself may leave something for vacuum.
	tidying := []string{"Stat", "List", "Rename", "Remove", "SyncDir"}
	if struck := fault.Struck(); struck == nil || fault.Mode != ForGood && !slices.Contains(tidying, struck.Op) {
		if left, err := Leftovers(context.Background(), d, ""); err != nil || len(left) > 0 {
			return errors.Join(fmt.Errorf("left behind: %q", left), err)
		}
	}
	if failed == nil {
		d = d.Crash(0)
	}
	return s.Check(d, failed == nil)
}

// Leftovers are the unfinished files and folders beneath dir.
func Leftovers(ctx context.Context, s storage.Store, dir string) (names []string, err error) {
	err = Walk(ctx, s, dir, func(name string, info storage.Info) error {
		if storage.IsTemp(info.Name) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}
