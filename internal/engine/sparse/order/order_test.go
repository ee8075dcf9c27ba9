package order

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

type row struct {
	text   string
	number int64
	place  uint32
}

func randomRows(r *rand.Rand, n int) ([]row, column.Batch) {
	rows, b := make([]row, n), column.Batch{{}, {Size: 8}, {Size: 4}}
	prefix, spread := strings.Repeat("p", r.IntN(30)), r.IntN(64)
	for i := range rows {
		rows[i] = row{prefix + strings.Repeat("\x00", r.IntN(9)) + "ab\xff"[:r.IntN(4)], int64(r.Uint64()) >> spread, uint32(i)}
		b[0].Add([]byte(rows[i].text))
		b[1].Add(recast.Slice[byte]([]int64{rows[i].number}))
		b[2].Add(recast.Slice[byte]([]uint32{rows[i].place}))
	}
	return rows, b
}

// The sorter must give what a stable sort gives, in memory, through one merge, and through several.
func TestSorterIsAStableSort(t *testing.T) {
	schema := &format.Schema{Rank: 2, Fields: []format.Field{{Type: nd.Text}, {Type: nd.Int64}}}
	for seed := range uint64(18) {
		r := rand.New(rand.NewPCG(seed, 0))
		n, memory := []int{0, 1, 30, 3000, 20000, 70000}[seed%6], []int64{64 << 10, 1 << 20, 64 << 20}[r.IntN(3)]
		rows, b := randomRows(r, n)
		by := format.Order(r.IntN(2))
		slices.SortStableFunc(rows, func(a, b row) int {
			keys := [2]int{strings.Compare(a.text, b.text), cmp.Compare(a.number, b.number)}
			return cmp.Or(keys[by], keys[1-by])
		})
		job := exec.NewJob(exec.Config{Memory: memory, Workers: 1 + r.IntN(3), Secret: seed%2 == 0})
		s := NewSorter(job, Plain(schema, by))
		for at := 0; at < n; {
			end := min(at+1+r.IntN(n), n)
			if err := s.Add(t.Context(), b.Slice(at, end)); err != nil {
				t.Fatal(err)
			}
			at = end
		}
		got := b.Like()
		if err := s.Drain(t.Context(), func(b column.Batch) error { got.Append(b); return nil }); err != nil {
			t.Fatal(err)
		}
		s.Close()
		name := fmt.Sprintf("seed %d, %d rows in %d bytes", seed, n, memory)
		if !slices.EqualFunc(rows, recast.Slice[uint32](got[2].Data), func(r row, place uint32) bool { return r.place == place }) {
			t.Errorf("%s: the order is wrong", name)
		}
		if spilled := s.Spilled > 0; b.Bytes() > memory && !spilled || job.Peak() > memory || !job.TryReserve(job.Limit()) {
			t.Errorf("%s: spilled %d, peak %d", name, s.Spilled, job.Peak())
		}
	}
}

func TestHilbertStepsToANeighbour(t *testing.T) {
	for _, c := range []struct{ rank, bits int }{{1, 5}, {2, 4}, {3, 3}} {
		points := make([][]uint64, 1<<(c.rank*c.bits))
		for i := range points {
			var x []uint64
			for d := range c.rank {
				x = append(x, uint64(i>>(d*c.bits))&(1<<c.bits-1))
			}
			points[hilbert(slices.Clone(x), c.bits)] = x
		}
		for i := 1; i < len(points); i++ {
			var distance uint64
			for d, v := range points[i] {
				distance += max(v, points[i-1][d]) - min(v, points[i-1][d])
			}
			if distance != 1 {
				t.Fatalf("%+v: the curve goes from %v to %v", c, points[i-1], points[i])
			}
		}
	}
}

func BenchmarkSort(b *testing.B) {
	const n = 2 << 20
	ends, extent := recast.Slice[byte]([]int64{0, 1<<20 - 1}), recast.Slice[byte]([]int64{1 << 14})
	dim := format.Field{Type: nd.Int64, Domain: column.Column{Size: 8, Data: ends}, Extent: column.Column{Size: 8, Data: extent}}
	batch := column.Batch{{Size: 8, Data: make([]byte, 8*n)}, {Size: 8, Data: make([]byte, 8*n)}}
	for i := range 2 * n {
		recast.Slice[int64](batch[i%2].Data)[i/2] = rand.Int64N(1 << 20)
	}
	o, room := Global(&format.Schema{Rank: 2, Fields: []format.Field{dim, dim}}), make([]byte, n*SortBytes)
	for b.Loop() {
		if _, err := o.Sort(b.Context(), exec.NewJob(exec.Config{}), batch, room); err != nil {
			b.Fatal(err)
		}
	}
}
