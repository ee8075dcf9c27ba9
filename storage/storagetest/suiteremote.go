package storagetest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"testing"

	"github.com/ndslab/ndslab/storage"
)

var troubles = map[string]Trouble{
	"Busy": Busy, "Deny": Deny, "Stall": Stall, "Lose": Lose, "CutBody": CutBody, "StallBody": StallBody,
}

// RunTroubled checks a store that reaches its server through a proxy: how many
// requests reads take, and that trouble ends in the right bytes or an honest
// error. The store should have four attempts, and a short timeout.
func RunTroubled(t *testing.T, subject Subject, p *Proxy) {
	subject.Dir = path.Join(subject.Dir, "troubled")
	s := suite{t, subject, t.Context()}
	data := Noise(1 << 20)
	s.want(s.write("chunk", data, overwrite), nil)
	p.Plan(nil)
	if s.holds("chunk", data); p.Requests() != 1 {
		t.Errorf("a chunk took %d requests", p.Requests())
	}
	for name, trouble := range troubles {
		t.Run(name, func(t *testing.T) {
			s := suite{t, subject, t.Context()}
			defer p.Plan(nil)
			if trouble != Deny {
				s.passing(p, trouble, data)
			}
			s.lasting(p, trouble, data)
		})
	}
}

// passing spoils one request, first of an open and then of a read.
func (s suite) passing(p *Proxy, trouble Trouble, data []byte) {
	once := func(n int, _ *http.Request) Trouble {
		if n == 1 {
			return trouble
		}
		return None
	}
	p.Plan(once)
	s.holds("chunk", data)
	r, tail := s.open("chunk"), make([]byte, len(data)/4)
	p.Plan(once)
	s.want(r.ReadAt(s.ctx, tail, int64(len(data)-len(tail))), nil)
	if !bytes.HasSuffix(data, tail) || p.Requests() < 2 {
		s.Errorf("wrong bytes, or no second try among %d requests", p.Requests())
	}
}

// lasting spoils every request.
func (s suite) lasting(p *Proxy, trouble Trouble, data []byte) {
	p.Plan(func(int, *http.Request) Trouble { return trouble })
	_, err := storage.ReadFile(s.ctx, s.Store, s.at("chunk"), int64(len(data)))
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		s.Errorf("a read gave %v", err)
	}
	if trouble == Deny {
		s.want(err, fs.ErrPermission)
	}
	if p.Requests() > 20 {
		s.Errorf("a hopeless read took %d requests", p.Requests())
	}
	if _, err := s.Store.Stat(s.ctx, s.at("chunk")); errors.Is(err, fs.ErrNotExist) {
		s.Errorf("Stat gave %v", err)
	}
}
