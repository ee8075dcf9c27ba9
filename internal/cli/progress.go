package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/ndslab/ndslab"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// progressBar shows on standard error, if that is a terminal, once a job has proved long.
type progressBar struct {
	mu     sync.Mutex
	bar    *progressbar.ProgressBar
	hidden bool
}

func (p *progressBar) attach(ctx context.Context) context.Context {
	if !isTerminal(os.Stderr) {
		return ctx
	}
	started := time.Now()
	return ndslab.WithProgress(ctx, func(done, total int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.hidden || time.Since(started) < 500*time.Millisecond {
			return
		}
		if p.bar == nil {
			p.bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true),
				progressbar.OptionShowCount(), progressbar.OptionSetWidth(24), progressbar.OptionThrottle(100*time.Millisecond))
			p.bar.StartWithoutRender()
		}
		// The total may yet grow, and the bar would stop for good at its end.
		p.bar.ChangeMax64(total + 1)
		_ = p.bar.Set64(done) // a terminal that fails is no reason to stop
	})
}

// clear makes room for other output, until the next report.
func (p *progressBar) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// yieldTo hides the bar for good if results are streaming to the terminal.
func (p *progressBar) yieldTo(out *output) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hidden = out.terminal
}
