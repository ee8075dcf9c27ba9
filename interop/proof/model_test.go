package proof

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/nd"
)

// model is an array as plain as can be. It shares no code with the library, and never changes.
type model struct {
	shape nd.Shape
	cells []int64
}

// offsets is where in cells each selected one lies, in C order.
func (m model) offsets(sel nd.Selection) []int64 {
	offsets := []int64{0}
	for axis, r := range sel {
		var longer []int64
		for _, offset := range offsets {
			for i := range r.Count {
				longer = append(longer, offset*m.shape[axis]+r.Start+i*r.Step)
			}
		}
		offsets = longer
	}
	return offsets
}

func (m model) slice(sel nd.Selection) model {
	part := model{shape: sel.Shape()}
	for _, offset := range m.offsets(sel) {
		part.cells = append(part.cells, m.cells[offset])
	}
	return part
}

func (m model) with(sel nd.Selection, part model) model {
	changed := model{m.shape, slices.Clone(m.cells)}
	for i, offset := range m.offsets(sel) {
		changed.cells[offset] = part.cells[i]
	}
	return changed
}

func (m model) appended(rows model) model {
	return model{append(nd.Shape{m.shape[0] + rows.shape[0]}, m.shape[1:]...), slices.Concat(m.cells, rows.cells)}
}

// array gives the cells as numbers, or as texts of varied length. 0 is the empty text.
func (m model) array(text bool) nd.Array {
	if !text {
		return nd.From(m.cells, m.shape...)
	}
	words := make([]string, len(m.cells))
	for i, n := range m.cells {
		if n != 0 {
			words[i] = strconv.FormatInt(n, 10) + strings.Repeat("é", int(n%5*(n%41)))
		}
	}
	return nd.From(words, m.shape...)
}

// modelOf undoes array. A text that array does not make is -1.
func modelOf(a nd.Array) model {
	if !a.Type.IsSpan() {
		return model{a.Shape, must(nd.Values[int64](a))}
	}
	m := model{shape: a.Shape}
	for _, word := range must(nd.Values[string](a)) {
		n, _ := strconv.ParseInt(strings.TrimRight(word, "é"), 10, 64)
		if must(nd.Values[string](model{nd.Shape{1}, []int64{n}}.array(true)))[0] != word {
			n = -1
		}
		m.cells = append(m.cells, n)
	}
	return m
}

// dice make the choices of a script, or of a way to run it.
type dice struct {
	*rand.Rand
	last int64 // no value is written twice
}

func newDice(seed, stream int) *dice {
	return &dice{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(stream)))}
}

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *dice) cells(shape nd.Shape) model {
	m := model{shape, make([]int64, shape.Cells())}
	for i := range m.cells {
		d.last++
		m.cells[i] = d.last
	}
	return m
}

// selection is not empty, and on some axes has a step or runs backwards.
func (d *dice) selection(shape nd.Shape) nd.Selection {
	sel := make(nd.Selection, len(shape))
	for axis, n := range shape {
		start, step := d.Int64N(n), pick[int64](d, 1, 1, 1, 1, 1, -1, 2, -3, 7)
		room := (n-1-start)/step + 1
		if step < 0 {
			room = start/-step + 1
		}
		sel[axis] = nd.Range{Start: start, Count: 1 + d.Int64N(room), Step: step}
		if step != 1 && step != -1 {
			sel[axis].Count = min(sel[axis].Count, 3) // TileDB writes a fragment for each
		}
	}
	return sel
}
