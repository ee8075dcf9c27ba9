package format

import (
	"context"

	"github.com/ndslab/ndslab/nd"
)

// Stamped is a Dataset whose files change one by one, so that its Version has to look at them all.
type Stamped interface {
	// Stamps names the present state of each file that holds selected cells; that of
	// a missing one is empty. With no selection it gives all the files that there are.
	Stamps(ctx context.Context, sel nd.Selection) (map[string]string, error)
}
