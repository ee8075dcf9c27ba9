package codec

import (
	"slices"
)

// Checker is a Codec whose data can carry a checksum of all that it holds.
type Checker interface {
	// Checks reports whether all that Encode writes has one.
	Checks() bool
	// Checked reports whether src, from any writer, has one. For nil it reports
	// whether every writer must give it one.
	Checked(src []byte) bool
}

// Unwrapper is a Codec whose decoded bytes lie within its encoded ones, so that they need no copy.
type Unwrapper interface {
	// Unwrap checks src as Decode does, and returns the part of it that is data.
	Unwrap(src []byte) ([]byte, error)
}

// Checks reports whether damage would show in all that the chain encodes.
func (c Chain) Checks() bool {
	return slices.ContainsFunc(c, func(step Codec) bool {
		checker, ok := step.(Checker)
		return ok && checker.Checks()
	})
}

// Checked reports whether damage would show in src, which any writer encoded with the
// chain. For nil it reports whether that holds for all data. Only the last step sees src.
func (c Chain) Checked(src []byte) bool {
	for _, step := range slices.Backward(c) {
		if checker, ok := step.(Checker); ok && checker.Checked(src) {
			return true
		}
		src = nil
	}
	return false
}

// checksums are the steps, of any format, that do nothing but check.
var checksums = []string{"fletcher32", "crc32", "crc32c", "adler32", "jenkins_lookup3", "md5", "sha256"}

func (s Step) isChecksum() bool { return slices.Contains(checksums, s.Name) }

// WithoutChecksums is the steps that do more than check.
func (s Spec) WithoutChecksums() Spec { return slices.DeleteFunc(slices.Clone(s), Step.isChecksum) }

// MayCheck reports whether data that is encoded so can carry a checksum.
func (s Spec) MayCheck() bool {
	return slices.ContainsFunc(s, func(step Step) bool {
		c, _ := step.Codec(1) // a step that only one format knows gives nil
		checker, ok := c.(Checker)
		return step.isChecksum() || step.Name == LZMA{}.String() || ok && checker.Checks()
	})
}

// Checks implements [Checker].
func (Fletcher32) Checks() bool { return true }

// Checked implements [Checker].
func (Fletcher32) Checked([]byte) bool { return true }

// Checks implements [Checker].
func (CRC32C) Checks() bool { return true }

// Checked implements [Checker].
func (CRC32C) Checked([]byte) bool { return true }

// Checks implements [Checker].
func (CRC32) Checks() bool { return true }

// Checked implements [Checker].
func (CRC32) Checked([]byte) bool { return true }

// Checks implements [Checker].
func (Adler32) Checks() bool { return true }

// Checked implements [Checker].
func (Adler32) Checked([]byte) bool { return true }

// Checks implements [Checker].
func (Zlib) Checks() bool { return true }

// Checked implements [Checker].
func (Zlib) Checked([]byte) bool { return true }

// Checks implements [Checker].
func (Gzip) Checks() bool { return true }

// Checked implements [Checker].
func (Gzip) Checked([]byte) bool { return true }

// Checks implements [Checker].
func (Bzip2) Checks() bool { return true }

// Checked implements [Checker].
func (Bzip2) Checked([]byte) bool { return true }
