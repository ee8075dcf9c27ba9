package ranks

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestFlatKeepsEachCallSmall(t *testing.T) {
	const n, most = 4, 100
	for _, longest := range []int{3, 40, 2000} {
		part := func(from, to int) []byte {
			data := make([]byte, rand.New(rand.NewPCG(uint64(from), uint64(to))).IntN(longest)*min(to, 1))
			_, _ = rand.NewChaCha8([32]byte{byte(from), byte(to)}).Read(data)
			return data
		}
		var wg sync.WaitGroup
		for me, inner := range InProcess(n) {
			call := func(send []byte, sendSizes []int64, receive []byte, _ []int64) error {
				if size := max(len(send), len(receive)); size > most+n+1 {
					t.Errorf("a call of %d bytes", size)
				}
				parts := make([][]byte, n)
				for to, size := range sendSizes {
					parts[to], send = send[:size], send[size:]
				}
				got, err := inner.Exchange(t.Context(), parts)
				copy(receive, bytes.Join(got, nil))
				return err
			}
			wg.Go(func() {
				send := [][]byte{part(me, 0), part(me, 1), part(me, 2), part(me, 3)}
				got, err := (&Flat{Me: me, Ranks: n, Most: most, Call: call}).Exchange(t.Context(), send)
				for from := range n {
					if err != nil || !bytes.Equal(got[from], part(from, me)) {
						t.Errorf("from %d to %d: %v", from, me, err)
					}
				}
			})
		}
		wg.Wait()
	}
}
