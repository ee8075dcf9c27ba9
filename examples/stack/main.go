// Stack reads the image in each scan file that it is given into one array.
//
//	go run ./examples/stack examples/stack/scans/*.h5
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

func main() {
	ctx := context.Background()
	spec := ndslab.StackSpec{Rows: 32, Cols: 32, Type: nd.Complex64, SkipBad: true}
	stack, err := ndslab.NewStack(ctx, os.Args[1:], "/reconstruction/object", spec, nil)
	if err != nil {
		log.Fatal(err)
	}
	images, report, err := stack.Read(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, bad := range report.Bad {
		log.Printf("skipped: %v", bad.Err)
	}
	pixels, err := nd.Values[complex64](images)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v; the first image's centre is %.2f\n", images, pixels[16*32+16])
}
