// Package dense moves the cells of dense arrays between memory and the formats: it
// plans, fetches, decodes and places, and the reverse.
package dense

import (
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
)

// Job is the workers and the memory of one call, and what that knows of its cells.
type Job struct {
	*exec.Job
	cache  *ChunkCache // nil if decoded chunks are not kept
	weight int64       // of the cells that it moves, if they were weighed
	routes *lastRoutes
}

// NewJob starts a job. The calling goroutine is its first worker.
func NewJob(c exec.Config) *Job { return &Job{Job: exec.NewJob(c), routes: new(lastRoutes)} }

func (j *Job) on(inner *exec.Job) *Job { return &Job{inner, j.cache, j.weight, j.routes} }

// Split is [exec.Job.Split].
func (j *Job) Split(n int64) (part *exec.Budget, rest *Job) { return j.Part(n), j.without(n) }

// Inner is [exec.Job.Inner].
func (j *Job) Inner() *Job { return j.on(j.Job.Inner()) }

func (j *Job) without(n int64) *Job { return j.on(j.Without(n)) }

// estimate notes that chunks of d will pass through a job that splits its budget,
// so that a refusal at an early step suggests enough for the later ones too.
func (j *Job) estimate(d format.Dataset) {
	const smallestPart = 4 // of the whole, that reading or writing is ever left
	if info := view.Base(d).Info(); info.Chunks != nil {
		buffers := max(int64(len(info.Codec)), 2) + 1
		j.WillNeed(smallestPart * buffers * saturate(j.footprint(info.Type, info.Chunks), 0))
	}
}

// lease is buffers that are freed together.
type lease []*exec.Buffer

func (l *lease) take(n int64) []byte {
	b := exec.NewBuffer(n)
	*l = append(*l, b)
	return b.B[:n:n]
}

func (l *lease) free() {
	for _, b := range *l {
		b.Free()
	}
	*l = nil
}
