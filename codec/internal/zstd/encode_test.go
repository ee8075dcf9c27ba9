package zstd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// The same data must make the same file on every machine.
func TestVectorSequencesAgreeWithPortable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		below := func(log int) uint32 { return r.Uint32N(1 << r.IntN(min(log, 1+i%25))) }
		sequences := make([]lz.Sequence, 1+r.IntN(1<<r.IntN(11)))
		for k := range sequences {
			sequences[k] = lz.Sequence{Literals: below(17), Length: 4 + below(17), Distance: 1 + below(24)}
		}
		either := sequenceEncoder{sequenceCoder: sequenceCoder{recent: initialOffsets}}
		either.code(sequences)
		portable := sequenceCoder{recent: initialOffsets, coded: make([]codedSequence, len(sequences)), extras: make([]uint64, len(sequences))}
		portable.codePortable(sequences, 0)
		same := slices.Equal(either.coded, portable.coded) && slices.Equal(either.extras, portable.extras)
		if !same || either.counts[0] != portable.counts[0] || either.recent != portable.recent {
			t.Fatalf("case %d: the symbols differ", i)
		}
		got, want := make([]byte, 1024+sequenceBytes*len(sequences)), make([]byte, 1024+sequenceBytes*len(sequences))
		var states [3]uint32
		for field := range states {
			either.writeTable(make([]byte, 1024), field)
			states[field] = either.fields[field].start(either.coded[len(sequences)-1].symbols[field])
		}
		wantStates := states
		w := either.stepsPortable(lz.BitWriter{}, want, &wantStates)
		if either.steps(lz.BitWriter{}, got, &states) != w || states != wantStates || !bytes.Equal(got, want) {
			t.Fatalf("case %d: the streams differ", i)
		}
	}
}

// The literals that are sampled promise a gain, and the others make the code longer than its header can say.
func TestAMisleadingSampleOfLiterals(t *testing.T) {
	r, src := rand.New(rand.NewPCG(3, 4)), make([]byte, 32<<10)
	for at := range 16_000 {
		if src[at] = byte(r.Uint32()); at%272 < 64 && r.IntN(2) == 0 {
			src[at] %= 16
		}
	}
	frame, back := make([]byte, 2*len(src)), make([]byte, len(src))
	n, err := new(Decoder).Decode(back, frame[:new(Encoder).Encode(frame, src, 3, true, nil)])
	if err != nil || !bytes.Equal(back[:n], src) {
		t.Error(err)
	}
}

func TestHighLevelsFindRepeatsAsFarBackAsLibzstdDoes(t *testing.T) {
	frame := make([]byte, 2*window)
	_, _ = rand.NewChaCha8([32]byte{}).Read(frame)
	src := slices.Concat(frame, frame[:window/2])
	out, back := make([]byte, 2*len(src)), make([]byte, len(src))
	out = out[:new(Encoder).Encode(out, src, 19, true, nil)]
	if n, err := new(Decoder).Decode(back, out); err != nil || !bytes.Equal(back[:n], src) || len(out) > len(frame)+window/16 {
		t.Errorf("%d bytes make %d: %v", len(src), len(out), err)
	}
}
