//go:build !amd64 || purego

package deflate

func (c *cursor) fast(t *tables) { c.fastPortable(t) }
