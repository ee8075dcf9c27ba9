package sparse

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// merges reports whether requests cost so much that a task should make few. A scan
// that leaves out what it cannot read must know which tile a failure is in.
func (s *scan) merges() bool { return s.job.Traits().Requests > 0 && s.query.lose == nil && !s.cramped }

// fetched is the stored bytes of a task's tiles, in as few requests as their places allow.
type fetched struct {
	fields []int
	spans  []*span
}

// span is one request.
type span struct {
	file       format.ReaderAt
	start, end int64
	slack      int64 // how many more unwanted bytes it may take in
	buffer     *exec.Buffer

	first *tile // for messages
	field int
}

// fetch reads some fields of the tiles that a task has left, all at once, unless it already has.
func (r *reader) fetch(fields ...int) error {
	s, f := r.scan, &r.fetched
	if !s.merges() {
		return nil
	}
	old := len(f.spans)
	for _, field := range fields {
		if slices.Contains(f.fields, field) {
			continue
		}
		f.fields = append(f.fields, field)
		from := len(f.spans)
		for _, t := range r.ahead {
			if !t.has(field) || field == format.Deleted {
				continue
			}
			stored, err := t.places[field](t.number)
			if err != nil {
				return t.fail(s.fieldName(field), err)
			}
			for _, part := range stored.Parts {
				if part.Length > 0 && !slices.ContainsFunc(f.spans[from:], func(p *span) bool { return p.take(part, s.job.Traits().Gap) }) {
					f.spans = append(f.spans, &span{file: part.File, start: part.Offset, end: part.Offset + part.Length, slack: weight(part), first: t, field: field})
				}
			}
		}
	}
	spans := f.spans[old:]
	if len(spans) == 0 {
		return nil
	}
	return s.job.Each(r.ctx, len(spans), func(ctx context.Context, i int) error {
		p := spans[i]
		p.buffer = exec.NewBuffer(p.end - p.start)
		s.stats.BytesRead.Add(p.end - p.start)
		if err := p.file.ReadAt(ctx, p.buffer.B, p.start); err != nil {
			return p.first.fail(s.fieldName(p.field), err)
		}
		return nil
	})
}

// weight is how many unwanted bytes may be fetched for the sake of a part, and no less than its own.
func weight(part format.Blob) int64 { return max(part.Length, 2<<10) }

// take extends the span over a part that lies soon after it.
func (p *span) take(part format.Blob, gap int64) bool {
	skipped := part.Offset - p.end
	if part.File != p.file || skipped < 0 || skipped > min(gap, p.slack+weight(part)) {
		return false
	}
	p.end, p.slack = part.Offset+part.Length, p.slack+weight(part)-skipped
	return true
}

// find is a part as it lies in memory, if it was fetched. f may be nil.
func (f *fetched) find(part format.Blob) (_ format.Blob, ok bool) {
	if f == nil {
		return part, false
	}
	for _, p := range f.spans {
		if p.file == part.File && p.start <= part.Offset && part.Offset+part.Length <= p.end {
			part.File, part.Offset = &format.Inline{Data: p.buffer.B}, part.Offset-p.start
			return part, true
		}
	}
	return part, false
}

func (f *fetched) free() {
	for _, p := range f.spans {
		p.buffer.Free()
	}
}
