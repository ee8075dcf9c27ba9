package filter

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"github.com/ndslab/ndslab/internal/format"
)

// Key is an AES-256-GCM key, and the last stage of every pipeline of an
// encrypted array. It folds metadata into data as a compressor does, with a
// nonce and a tag as each part's extra bytes.
type Key struct {
	gcm    cipher.AEAD
	digest [sha256.Size]byte // tells keys apart
}

const (
	keySize   = 32
	nonceSize = 12
	tagSize   = 16
)

// errForged marks bytes that the key did not seal.
var errForged = format.Corruptf("an encrypted chunk fails its check")

// NewKey checks a key. A nil key gives nil, for no encryption.
func NewKey(key []byte) (*Key, error) {
	if key == nil {
		return nil, nil
	}
	if len(key) != keySize {
		return nil, format.Markf(format.ErrKey, "the key has %d bytes; TileDB's AES-256-GCM needs exactly %d", len(key), keySize)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	return &Key{gcm, sha256.Sum256(key)}, err
}

// String keeps the key out of messages.
func (*Key) String() string { return "AES-256-GCM" }

func (*Key) bound(n int) int { return n + slack }

func (k *Key) encode(in chunk, room *room) (chunk, error) {
	meta := room.writer(8 + 2*(8+nonceSize+tagSize))
	data := room.take(len(in.meta) + len(in.data) + tagSize)[:0]
	for _, part := range in.parts(&meta) {
		meta.Len(4, len(part))
		meta.Len(4, len(part))
		nonce := meta[len(meta) : len(meta)+nonceSize]
		if _, err := rand.Read(nonce); err != nil {
			return in, err
		}
		sealed := k.gcm.Seal(data, nonce, part, nil)
		data = sealed[:len(sealed)-tagSize]
		meta = append(meta[:len(meta)+nonceSize], sealed[len(data):]...)
	}
	return chunk{meta, data}, nil
}

func (k *Key) decode(in chunk, room *room) (chunk, error) {
	sealed := room.take(len(in.data) + tagSize)
	return unfold(in, nonceSize+tagSize, room, func(dst, src, extra []byte) error {
		if len(dst) != len(src) {
			return errForged
		}
		// Go wants the tag after the text.
		sealed = append(append(sealed[:0], src...), extra[nonceSize:]...)
		if _, err := k.gcm.Open(dst[:0], extra[:nonceSize], sealed, nil); err != nil {
			return errForged
		}
		return nil
	})
}

// blameKey says that the key is wrong, if err could mean that.
func blameKey(err error) error {
	if errors.Is(err, errForged) {
		return format.Markf(format.ErrKey, "the key is wrong, or the array is damaged")
	}
	return err
}
