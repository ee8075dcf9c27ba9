package wire

import "github.com/ndslab/ndslab/internal/format"

// slack is how far what one call gathers may pass four times the size of its file.
const slack = 128 << 20

// Allowance bounds the bytes that one call gathers from a file. Entries can share
// what they point to, so a small damaged file could otherwise fill any memory.
type Allowance struct{ taken int64 }

// Take counts n more bytes.
func (a *Allowance) Take(s *Source, what string, n int) error {
	if a.taken += int64(n); a.taken > slack && (a.taken-slack)/4 > s.Size() {
		return format.Markf(format.ErrLimit, "%s take far more bytes than their whole file", what)
	}
	return nil
}
