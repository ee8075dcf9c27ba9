package ranks

import (
	"context"
	"encoding/binary"
	"slices"
)

// Flat is a Communicator over a call like MPI_Alltoallv, which counts bytes in 32 bits.
type Flat struct {
	Me, Ranks int
	// Most is about as many bytes as one rank sends, or receives, in one call.
	Most int64
	// Call moves parts that lie end to end. Both buffers have a spare byte, so
	// that neither is NULL, or at the other's address, which MPI refuses.
	Call func(send []byte, sendSizes []int64, receive []byte, receiveSizes []int64) error
}

// Rank implements [Communicator].
func (f *Flat) Rank() int { return f.Me }

// Size implements [Communicator].
func (f *Flat) Size() int { return f.Ranks }

// Exchange implements [Communicator]. It sends the sizes first, so that each rank can
// make room, and then as many equal slices of each part as the busiest rank needs.
func (f *Flat) Exchange(_ context.Context, send [][]byte) ([][]byte, error) {
	sending := make([]int64, f.Ranks)
	for rank, part := range send {
		sending[rank] = int64(len(part))
	}
	coming, totals, err := f.tell(sending, sum(sending))
	if err != nil {
		return nil, err
	}
	if sum(totals) <= f.Most {
		return f.move(send, coming)
	}
	if _, totals, err = f.tell(sending, max(sum(sending), sum(coming))); err != nil {
		return nil, err
	}
	turns := (slices.Max(totals) + f.Most - 1) / f.Most
	got := make([][]byte, f.Ranks)
	for rank, n := range coming {
		got[rank] = make([]byte, 0, n)
	}
	for turn := range turns {
		cut, sizes := make([][]byte, f.Ranks), make([]int64, f.Ranks)
		for rank := range cut {
			cut[rank] = send[rank][sending[rank]*turn/turns : sending[rank]*(turn+1)/turns]
			sizes[rank] = coming[rank]*(turn+1)/turns - coming[rank]*turn/turns
		}
		parts, err := f.move(cut, sizes)
		if err != nil {
			return nil, err
		}
		for rank, part := range parts {
			got[rank] = append(got[rank], part...)
		}
	}
	return got, nil
}

// tell gives each rank its own number and a common one, and returns theirs.
func (f *Flat) tell(each []int64, common int64) (eaches, commons []int64, err error) {
	send := make([][]byte, f.Ranks)
	for rank, n := range each {
		send[rank] = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(n)), uint64(common))
	}
	got, err := f.move(send, slices.Repeat([]int64{16}, f.Ranks))
	for _, pair := range got {
		eaches = append(eaches, int64(binary.LittleEndian.Uint64(pair)))
		commons = append(commons, int64(binary.LittleEndian.Uint64(pair[8:])))
	}
	return eaches, commons, err
}

// move is one Call.
func (f *Flat) move(send [][]byte, coming []int64) ([][]byte, error) {
	sending := make([]int64, f.Ranks)
	for rank, part := range send {
		sending[rank] = int64(len(part))
	}
	all, got := make([]byte, sum(coming)+1), make([][]byte, f.Ranks)
	err := f.Call(slices.Concat(append(slices.Clip(send), []byte{0})...), sending, all, coming)
	for rank, n := range coming {
		got[rank], all = all[:n:n], all[n:]
	}
	return got, err
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}
