package formattest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// outcome is what a writer was told.
type outcome struct {
	Step         Step
	Call, Return int64
	Done         bool
	Lost         bool // it met another writer, and claims to have changed nothing
	Err          string
}

func attempt(ctx context.Context, c Subject, s Step) outcome {
	o := outcome{Step: s, Call: time.Now().UnixNano()}
	err := c.Transact(ctx, s)
	o.Return, o.Done, o.Err = time.Now().UnixNano(), err == nil, fmt.Sprint(err)
	// A writer may also find the container in the midst of another's commit.
	o.Lost = errors.Is(err, storage.ErrChanged) || errors.Is(err, storage.ErrLocked) || errors.Is(err, fs.ErrExist) ||
		errors.Is(err, fs.ErrNotExist) || errors.Is(err, ndslab.ErrNoObject) || c.refuses(err)
	return o
}

// serial fails unless some order of the outcomes, which keeps to their times, leads from start to what is stored.
func serial(ctx context.Context, c Subject, start Model, outcomes []outcome) error {
	end, err := c.Stored(ctx)
	if err != nil {
		return fmt.Errorf("%w after %+v", err, outcomes)
	}
	now := time.Now().UnixNano()
	history := []porcupine.Operation{{Input: end, Call: now, Return: now}}
	for _, o := range outcomes {
		if !o.Lost {
			history = append(history, porcupine.Operation{Input: o, Call: o.Call, Return: o.Return})
		}
	}
	model := porcupine.Model{
		Init:  func() any { return start },
		Equal: func(a, b any) bool { return a.(Model).String() == b.(Model).String() },
		Step: func(state, input, _ any) (bool, any) {
			o, ok := input.(outcome)
			if !ok {
				return state.(Model).String() == input.(Model).String(), state
			}
			after, valid := o.Step.Apply(state.(Model))
			if !valid {
				after = state.(Model)
			}
			// On an object store a removal takes time, and a second one that meets it may succeed too.
			return valid == o.Done || o.Done && o.Step.Op == "remove" && c.refuses(errors.ErrUnsupported), after
		},
	}
	if !porcupine.CheckOperations(model, history) {
		var lines []string
		slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.Call, b.Call) })
		for _, o := range outcomes {
			lines = append(lines, fmt.Sprintf("%d to %d µs: %v: %s", (o.Call-outcomes[0].Call)/1000, (o.Return-outcomes[0].Call)/1000, o.Step, o.Err))
		}
		return fmt.Errorf("no order of\n%s\nleads from %v to\n%v", strings.Join(lines, "\n"), start, end)
	}
	return nil
}

// racePair starts two steps together. Each call on the store may yield, so that they interleave.
func racePair(ctx context.Context, c Subject, r *rand.Rand, ops [2]Op, wrap func(storage.Store) storage.Store) error {
	start, err := c.Start(ctx)
	attr := Step{Op: "set attr", Path: "/a", Shape: []int64{0}}
	if err = errors.Join(err, c.Transact(ctx, attr)); err != nil {
		return err
	}
	start, _ = attr.Apply(start)
	racing := c
	racing.Options.Store = wrap(storagetest.Intercept(c.Options.Store, func(storagetest.Call) error {
		for range rand.IntN(8) {
			runtime.Gosched()
		}
		return nil
	}))
	outcomes := make([]outcome, 2)
	var writers sync.WaitGroup
	for i, op := range ops {
		s := NewStep(r, op, []string{"/a", "/a", "/a", "/a", "/a", "/g/b"})
		if op == "move" {
			s.To = "/g/b"
		}
		writers.Go(func() { outcomes[i] = attempt(ctx, racing, s) })
	}
	writers.Wait()
	return serial(ctx, c, start, outcomes)
}

func TestEveryPairOfWritersHasASerialOrder(t *testing.T) {
	eachSubject(t, func(t *testing.T, fresh func() Subject) {
		r := rand.New(rand.NewPCG(1, 2))
		for i, a := range Ops {
			for _, b := range slices.Repeat(Ops[i:], rounds(2)) {
				if err := racePair(t.Context(), fresh(), r, [2]Op{a, b}, func(s storage.Store) storage.Store { return s }); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

// unlocked is a store whose locks keep nobody out.
type unlocked struct{ storage.Store }

func (u unlocked) Lock(context.Context, string) (storage.Lock, error) { return u, nil }
func (unlocked) Held(context.Context) error                           { return nil }
func (unlocked) Unlock()                                              {}

func TestRacesShowWithoutTheLock(t *testing.T) {
	for _, name := range []string{"tiledb", "zarr"} {
		c, r, found := subjects[name], rand.New(rand.NewPCG(1, 2)), false
		for try := 0; try < 2000 && !found; try++ {
			c.Options.Store = stores["bucket"]()
			err := racePair(t.Context(), c, r, [2]Op{"append", "resize"}, func(s storage.Store) storage.Store { return unlocked{s} })
			found = err != nil && strings.Contains(err.Error(), "no order")
		}
		if !found {
			t.Errorf("%s: the race test passes without the lock", name)
		}
	}
}

// order is what a child process is to do.
type order struct {
	Subject, Dir string
	Seed         uint64
}

func (o order) subject() Subject {
	c := subjects[o.Subject]
	c.Location = filepath.Join(o.Dir, c.Location)
	return c
}

func TestMain(m *testing.M) {
	var o order
	if json.Unmarshal([]byte(os.Getenv("FORMATTEST_ORDER")), &o) != nil {
		os.Exit(m.Run())
	}
	r := rand.New(rand.NewPCG(o.Seed, 0))
	var outcomes []outcome
	for range 25 {
		step := NewStep(r, Ops[r.IntN(len(Ops))], []string{"/a", "/a", "/g/b"})
		step.Overwrite = step.Overwrite || step.Op == "save"
		outcomes = append(outcomes, attempt(context.Background(), o.subject(), step))
	}
	_ = json.NewEncoder(os.Stdout).Encode(outcomes)
}

func TestProcessesHaveASerialOrder(t *testing.T) {
	for name := range subjects {
		for round := range uint64(rounds(1)) {
			o := order{Subject: name, Dir: t.TempDir()}
			start, err := o.subject().Start(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			outcomes := make([][]outcome, 3)
			var children sync.WaitGroup
			for i := range outcomes {
				o.Seed = 3*round + uint64(i)
				text, _ := json.Marshal(o)
				child := exec.CommandContext(t.Context(), os.Args[0])
				child.Env = append(os.Environ(), "FORMATTEST_ORDER="+string(text))
				children.Go(func() {
					out, err := child.Output()
					if err = errors.Join(err, json.Unmarshal(out, &outcomes[i])); err != nil {
						t.Error(err)
					}
				})
			}
			children.Wait()
			if err := serial(t.Context(), o.subject(), start, slices.Concat(outcomes...)); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
	}
}
