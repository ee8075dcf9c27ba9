package picture

import (
	"bufio"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
	"unicode/utf8"
)

// margin is the columns of text to the left of a panel.
const margin = 12

// WriteText draws the picture for a terminal of 256 colours, in about so many columns
// and rows. Each character is two pixels, one above the other.
func (p *Picture) WriteText(to io.Writer, scale Scale, cols, rows int) error {
	if err := scale.check(); err != nil {
		return err
	}
	out := bufio.NewWriter(to)
	fmt.Fprintln(out, p.title)
	width, rows := max(cols-margin-1, 24), max((rows-3)/len(p.panels)-3, 6)
	for _, one := range p.panels {
		l := scale.settle(one)
		if one.y.bins == 1 {
			fmt.Fprintln(out, one.label)
			writePixels(out, one.linePixels(l, width, 2*min(rows, 20)), short(l.hi), short(l.lo))
			writeLine(out, width, one.x.end(one.x.lo), one.x.name, one.x.end(one.x.hi))
			continue
		}
		tall := one.tallness()
		w := max(min(width, int(float64(2*rows)/tall)), 24)
		top, bottom := one.y.lo, one.y.hi
		if one.pointsUp() {
			top, bottom = bottom, top
		}
		fmt.Fprintln(out, one.y.name)
		writePixels(out, one.mapPixels(l, w, 2*max(int(float64(w)*tall/2), 2)), one.y.end(top), one.y.end(bottom))
		writeLine(out, w, one.x.end(one.x.lo), one.x.name, one.x.end(one.x.hi))
		fmt.Fprintf(out, "%*s ", margin-1, short(l.lo))
		for i := range 16 {
			fmt.Fprintf(out, "\x1b[48;5;%dm ", xterm(one.colours().at(float64(i)/15)))
		}
		fmt.Fprintf(out, "\x1b[0m %s  %s%s\n", short(l.hi), one.label, l.words())
	}
	return out.Flush()
}

// end words one end of an axis: a coordinate, or the nearest index.
func (a axis) end(at float64) string {
	if a.edges != nil && !a.placed {
		return fmt.Sprintf("%.0f", min(max(at, 0), a.hi-0.5))
	}
	return short(at)
}

func short(v float64) string { return fmt.Sprintf("%.5g", v) }

func writeLine(out io.Writer, width int, left, middle, right string) {
	room := max(width-utf8.RuneCountInString(left+middle+right), 2)
	fmt.Fprintln(out, strings.Repeat(" ", margin)+left+strings.Repeat(" ", room/2)+middle+strings.Repeat(" ", room-room/2)+right)
}

func writePixels(out io.Writer, pixels *image.RGBA, top, bottom string) {
	size := pixels.Rect.Size()
	for y := 0; y < size.Y; y += 2 {
		fmt.Fprintf(out, "%*s ", margin-1, map[int]string{0: top, size.Y - 2: bottom}[y])
		for x := range size.X {
			fmt.Fprintf(out, "\x1b[38;5;%d;48;5;%dm▀", xterm(pixels.RGBAAt(x, y)), xterm(pixels.RGBAAt(x, y+1)))
		}
		fmt.Fprintln(out, "\x1b[0m")
	}
}

// xterm is the nearest in the cube of 216 colours, whose levels are 0, 95, 135, 175, 215 and 255.
func xterm(c color.RGBA) int {
	level := func(v uint8) int {
		if v < 48 {
			return 0
		}
		return max((int(v)-35)/40, 1)
	}
	return 16 + 36*level(c.R) + 6*level(c.G) + level(c.B)
}

// linePixels draws a line as the range of its values in each column.
func (p panel) linePixels(l limits, w, h int) *image.RGBA {
	pixels := image.NewRGBA(image.Rect(0, 0, w, h))
	row := func(v float64) int { return h - 1 - int(math.Round(l.place(v)*float64(h-1))) }
	for x, span := range p.x.pixels(w) {
		top, bottom := h, -1
		for bin := span[0]; bin <= span[1]; bin++ {
			low, high := p.values[bin], p.values[bin]
			if p.low != nil {
				low, high = p.low[bin], p.high[bin]
			}
			if !math.IsNaN(low) {
				top, bottom = min(top, row(high)), max(bottom, row(low))
			}
		}
		for y := range h {
			if bottom < 0 {
				pixels.SetRGBA(x, y, missingColour)
			} else if top <= y && y <= bottom {
				pixels.SetRGBA(x, y, sequential.at(1))
			}
		}
	}
	return pixels
}
