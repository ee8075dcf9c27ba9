package tiledb

import "context"

// Audit implements format.Container.
func (*container) Audit(context.Context, string) ([]error, error) { return nil, nil }
