//go:build !amd64 || purego

package lz

func (*matcher) quickVector(*search) {}

func (*chains) walkVector(*walk) {}

func (c *chains) linkAll(data []byte, from, to int) { c.linkPortable(data, from, to) }

func equalBits(words []uint64, data []byte, distance int) { equalBitsPortable(words, data, distance) }

func (r *runs) erode(words, n int) { r.erodePortable(words, n) }

func (r *runs) findEdges(words int) int { return r.findEdgesPortable(words) }

func liveVector([]byte, []byte) int { return 0 }

func (*batch) exchangeVector(*lookup, []byte) int { return 0 }

func (c *cells) findHits(second *column, at, n int) int { return c.findHitsPortable(second, at, n) }

func (*batch) chooseVector(*search, int) int { return 0 }

func (b *Block) bin(repeats bool) { b.binPortable(repeats) }

func (*gathering) vector() {}

func (*LiteralCodes) forwardVector(_ *BitWriter, _, literals []byte) []byte { return literals }

func (*LiteralCodes) backwardVector(_ *BitWriter, _, literals []byte) []byte { return literals }
