// Package proof holds the tests behind docs/reliability.md. They drive every
// format through the public API. NDSLAB_LONG=1 chooses their long forms.
package proof
