package picture

import (
	"cmp"
	"errors"
	"image"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"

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
	barWidth       = 80
)

var face = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11}

// WritePNG draws the picture: maps side by side, and lines one above the other.
func (p *Picture) WritePNG(out io.Writer, scale Scale) error {
	if scale.Min != nil && scale.Max != nil && !(*scale.Min < *scale.Max) {
		return errors.New("the low limit must be below the high one")
	}
	if scale.Log && (scale.Min != nil && *scale.Min <= 0 || scale.Max != nil && *scale.Max <= 0) {
		return errors.New("the limits of a log scale must be above 0")
	}
	tiles, size := draw.Tiles{Rows: len(p.panels), Cols: 1}, vg.Point{X: 800, Y: 280}
	if first := p.panels[0]; first.y.bins > 1 {
		tall := min(max((first.y.hi-first.y.lo)/(first.x.hi-first.x.lo), 0.4), 1.3)
		if first.counts {
			tall = 1
		}
		tiles, size = draw.Tiles{Rows: 1, Cols: len(p.panels)}, vg.Point{X: 470 + barWidth, Y: vg.Length(50 + 420*tall)}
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
			p.Y.Tick.Marker = plot.LogTicks{Prec: -1}
		}
	}
	return p
}

func (p panel) drawMap(area draw.Canvas, l limits) {
	colours := sequential
	if p.cyclic {
		colours = cyclic
	}
	cells := newPlot(p.x, p.y.name, limits{lo: p.y.lo, hi: p.y.hi}, raster(func(across, down float64) color.RGBA {
		if p.counts {
			down = 1 - down
		}
		switch v := p.values[int(down*float64(p.y.bins))*p.x.bins+int(across*float64(p.x.bins))]; {
		case math.IsNaN(v):
			return missingColour
		case p.counts && v == 0:
			return color.RGBA{0xff, 0xff, 0xff, 0xff}
		default:
			return colours.at(l.place(v))
		}
	}))
	if !p.counts {
		cells.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	main := draw.Crop(area, 0, -barWidth, 0, 0)
	cells.Draw(main)

	bar := newPlot(axis{hi: 1}, p.label, l, raster(func(_, down float64) color.RGBA { return colours.at(1 - down) }))
	bar.HideX()
	beside := draw.Crop(area, area.Size().X-barWidth+10, 0, cells.DataCanvas(main).Min.Y-area.Min.Y, 0)
	bar.Draw(draw.Crop(beside, 0, min(14-bar.DataCanvas(beside).Size().X, 0), 0, 0))
}

// raster fills a plot pixel by pixel, so that no cell is smeared into its neighbours.
func raster(colour func(across, down float64) color.RGBA) painter {
	return func(c draw.Canvas, _ *plot.Plot) {
		w, h := int(c.Size().X*pixelsPerPoint), int(c.Size().Y*pixelsPerPoint)
		pixels := image.NewRGBA(image.Rect(0, 0, w, h))
		for y := range h {
			for x := range w {
				pixels.SetRGBA(x, y, colour((float64(x)+0.5)/float64(w), (float64(y)+0.5)/float64(h)))
			}
		}
		c.DrawImage(c.Rectangle, pixels)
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
			ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'g', 10, 64)})
		}
	}
	return ticks
}
