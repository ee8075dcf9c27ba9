//go:build !amd64 || purego

package lz

func (*matcher) quickVector(*search) {}

func (*chains) walkVector(*walk) {}

func (c *chains) linkAll(data []byte, from, to int) { c.linkPortable(data, from, to) }

func equalBits(words []uint64, data []byte, distance int) { equalBitsPortable(words, data, distance) }

func (c *cells) lookUp(data []byte, b *batch) int { return c.lookUpPortable(data, b) }

func (*search) chooseVector(hits []hit, _ int) []hit { return hits }

func (*gathering) vector() {}

func (*LiteralCodes) forwardVector(_ *BitWriter, _, literals []byte) []byte { return literals }

func (*LiteralCodes) backwardVector(_ *BitWriter, _, literals []byte) []byte { return literals }
