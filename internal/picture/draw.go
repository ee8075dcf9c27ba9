package picture

import (
	"cmp"
	"image"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

const (
	pixelsPerPoint = 2
	titleHeight    = 26
	barWidth       = 90
)

var face = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11}

// WritePNG draws the picture: maps side by side, and lines one above the other.
func (p *Picture) WritePNG(out io.Writer, scale Scale) error {
	if err := scale.check(); err != nil {
		return err
	}
	tiles, size := draw.Tiles{Rows: len(p.panels), Cols: 1}, vg.Point{X: 800, Y: 280}
	if first := p.panels[0]; first.y.bins > 1 {
		tiles, size = draw.Tiles{Rows: 1, Cols: len(p.panels)}, vg.Point{X: 470 + barWidth, Y: vg.Length(50 + 420*first.tallness())}
	}
	tiles.PadTop, tiles.PadBottom, tiles.PadLeft, tiles.PadRight, tiles.PadX, tiles.PadY = titleHeight, 6, 6, 12, 12, 6
	canvas := vgimg.NewWith(vgimg.UseWH(size.X*vg.Length(tiles.Cols), size.Y*vg.Length(tiles.Rows)+titleHeight), vgimg.UseDPI(72*pixelsPerPoint))
	page := draw.New(canvas)
	style := text.Style{Color: color.Black, Font: face, XAlign: text.XCenter, YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
	title := []rune(p.title)
	for style.Width(string(title)) > page.Size().X-12 { // the end of a path says the most
		title = append([]rune("…"), title[2:]...)
	}
	page.FillText(style, vg.Point{X: page.Center().X, Y: page.Max.Y - titleHeight/2}, string(title))
	for i, one := range p.panels {
		if area := tiles.At(page, i%tiles.Cols, i/tiles.Cols); one.y.bins > 1 {
			one.drawMap(area, scale.settle(one))
		} else {
			one.drawLine(area, scale.settle(one))
		}
	}
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(out)
	return err
}

// painter is a plot.Plotter made of a function.
type painter func(draw.Canvas, *plot.Plot)

func (p painter) Plot(c draw.Canvas, on *plot.Plot) { p(c, on) }

func newPlot(x axis, label string, y limits, paint painter) *plot.Plot {
	p := plot.New()
	p.Add(paint)
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font, a.Tick.Label.Font, a.Padding = face, face, 0
		a.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	p.X.Label.Text, p.X.Min, p.X.Max = x.name, x.lo, x.hi
	p.Y.Label.Text, p.Y.Min, p.Y.Max = label, y.lo, y.hi
	if y.log {
		p.Y.Scale = plot.LogScale{}
		if y.hi > 30*y.lo {
			p.Y.Tick.Marker = plot.TickerFunc(decades)
		}
	}
	if y.bent {
		p.Y.Scale, p.Y.Tick.Marker = y, plot.TickerFunc(y.bentTicks)
	}
	return p
}

// tallness is a map's height over its width.
func (p panel) tallness() float64 {
	if p.counts {
		return 1
	} else if p.x.placed || p.y.placed { // their units may differ
		return 0.8
	}
	return min(max((p.y.hi-p.y.lo)/(p.x.hi-p.x.lo), 0.4), 1.3)
}

// pointsUp reports whether y rises up the page. Indexes run down it, as in an image.
func (p panel) pointsUp() bool { return p.counts || p.y.placed }

func (p panel) colours() ramp {
	if p.cyclic {
		return cyclic
	}
	return sequential
}

// mapPixels colours each pixel by one bin, so that no cell is smeared into its neighbours.
func (p panel) mapPixels(l limits, w, h int) *image.RGBA {
	pixels, across, down := image.NewRGBA(image.Rect(0, 0, w, h)), p.x.pixels(w), p.y.pixels(h)
	if p.pointsUp() {
		slices.Reverse(down)
	}
	for y, rows := range down {
		for x, cols := range across {
			switch v := p.among(rows, cols); {
			case math.IsNaN(v):
				pixels.SetRGBA(x, y, missingColour)
			case v == gap:
				pixels.SetRGBA(x, y, gapColour)
			case p.counts && v == 0:
				pixels.SetRGBA(x, y, color.RGBA{0xff, 0xff, 0xff, 0xff})
			default:
				pixels.SetRGBA(x, y, p.colours().at(l.place(v)))
			}
		}
	}
	return pixels
}

// among is the value for a pixel that spans some bins: the middle one's, or the highest peak.
func (p panel) among(rows, cols [2]int) float64 {
	v := p.values[(rows[0]+rows[1])/2*p.x.bins+(cols[0]+cols[1])/2]
	for row := rows[0]; (p.peaks || p.counts) && row <= rows[1]; row++ {
		for _, other := range p.values[row*p.x.bins:][cols[0] : cols[1]+1] {
			if other > v || math.IsNaN(v) {
				v = other
			}
		}
	}
	return v
}

func (p panel) drawMap(area draw.Canvas, l limits) {
	const thickness, space = 14, 10
	bar := newPlot(axis{hi: 1}, p.label, l, raster(func(w, h int) *image.RGBA {
		pixels := image.NewRGBA(image.Rect(0, 0, w, h))
		for i := range w * h {
			pixels.SetRGBA(i%w, i/w, p.colours().at(1-(float64(i/w)+0.5)/float64(h)))
		}
		return pixels
	}))
	bar.HideX()
	// The bar takes the room that its ticks need.
	width := area.Size().X - bar.DataCanvas(area).Size().X + thickness

	cells := newPlot(p.x, p.y.name, limits{lo: p.y.lo, hi: p.y.hi}, raster(func(w, h int) *image.RGBA { return p.mapPixels(l, w, h) }))
	if !p.pointsUp() {
		cells.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	main := draw.Crop(area, 0, -width-space, 0, 0)
	cells.Draw(main)
	bar.Draw(draw.Crop(area, area.Size().X-width, 0, cells.DataCanvas(main).Min.Y-area.Min.Y, 0))
}

// raster fills a plot with an image of as many pixels as it has.
func raster(paint func(w, h int) *image.RGBA) painter {
	return func(c draw.Canvas, _ *plot.Plot) {
		c.DrawImage(c.Rectangle, paint(max(int(c.Size().X*pixelsPerPoint), 1), max(int(c.Size().Y*pixelsPerPoint), 1)))
	}
}

// drawLine joins the bins' means, over a band of their ranges.
func (p panel) drawLine(area draw.Canvas, l limits) {
	newPlot(p.x, p.label, l, func(c draw.Canvas, _ *plot.Plot) {
		point := func(bin int, v float64) vg.Point {
			return vg.Point{X: c.X((p.x.centre(bin) - p.x.lo) / (p.x.hi - p.x.lo)), Y: c.Y(l.place(v))}
		}
		band := draw.LineStyle{Color: color.RGBA{0xb4, 0xc8, 0xe6, 0xff}, Width: 1}
		line := draw.LineStyle{Color: sequential.at(0.25), Width: 1}
		var runs [][]vg.Point
		for i, v := range p.values {
			if math.IsNaN(v) {
				c.StrokeLines(draw.LineStyle{Color: missingColour, Width: 1}, []vg.Point{point(i, l.lo), point(i, l.hi)})
				continue
			}
			if p.low != nil {
				c.StrokeLines(band, []vg.Point{point(i, p.low[i]), point(i, p.high[i])})
			}
			if i == 0 || math.IsNaN(p.values[i-1]) {
				runs = append(runs, nil)
			}
			runs[len(runs)-1] = append(runs[len(runs)-1], point(i, v))
		}
		c.StrokeLines(line, runs...)
		if len(p.values) <= 100 {
			for _, dot := range slices.Concat(runs...) {
				c.DrawGlyph(draw.GlyphStyle{Color: line.Color, Radius: 2, Shape: draw.CircleGlyph{}}, dot)
			}
		}
	}).Draw(area)
}

// roundTicks marks about six multiples of 1, 2 or 5. Gonum's own may give only two.
func roundTicks(lo, hi float64) (ticks []plot.Tick) {
	rough := hi/6 - lo/6
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	step := power * slices.MinFunc([]float64{1, 2, 5, 10}, func(a, b float64) int {
		return cmp.Compare(math.Abs(math.Log(a*power/rough)), math.Abs(math.Log(b*power/rough)))
	})
	for i := range 12 {
		if v := (math.Ceil(lo/step)+float64(i))*step + 0; v <= hi {
			ticks = append(ticks, plot.Tick{Value: v, Label: tickLabel(v, step)})
		}
	}
	return ticks
}

// tickLabel writes a multiple of step with no more digits than tell it from the next.
func tickLabel(v, step float64) string {
	if v == 0 {
		return "0"
	}
	digits := min(max(int(math.Floor(math.Log10(math.Abs(v))+1e-9)-math.Floor(math.Log10(step)+1e-9)), 0), 15)
	text := strconv.FormatFloat(v, 'e', digits, 64)
	if rounded, _ := strconv.ParseFloat(text, 64); math.Abs(v) >= 1e-3 && math.Abs(v) < 1e6 || digits > 4 && math.Abs(v) < 1e15 && math.Abs(v) > 1 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	mantissa, exponent, _ := strings.Cut(text, "e")
	power, _ := strconv.Atoi(exponent) // FormatFloat wrote it
	return mantissa + "e" + strconv.Itoa(power)
}

// decades marks no more than about eight powers of ten.
func decades(lo, hi float64) (ticks []plot.Tick) {
	from, to := math.Ceil(math.Log10(lo)), math.Floor(math.Log10(hi))
	for power := from; power <= to; power += math.Ceil((to - from + 1) / 8) {
		v := math.Pow(10, power)
		ticks = append(ticks, plot.Tick{Value: v, Label: tickLabel(v, v)})
	}
	return ticks
}

// bentTicks marks both parts of a bent scale, and its top.
func (l limits) bentTicks(_, _ float64) (ticks []plot.Tick) {
	const apart = 0.07
	all := roundTicks(l.lo, l.knee)
	if l.hi > 0 {
		all = append(all, decades(max(l.knee, l.hi/1e30, math.SmallestNonzeroFloat64), l.hi)...)
	}
	last := -1.0
	for _, tick := range all {
		if place := l.place(tick.Value); place-last > apart && place < 1-apart {
			ticks, last = append(ticks, tick), place
		}
	}
	return append(ticks, plot.Tick{Value: l.hi, Label: tickLabel(l.hi, math.Abs(l.hi)/1000)})
}
