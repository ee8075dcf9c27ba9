package cli

import (
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

// completeLocation completes paths, and goes on inside the containers on them.
func completeLocation(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, opts := cmd.Context(), new(ndslab.Options)
	if key := os.Getenv("NDSLAB_KEY"); key != "" {
		opts.Key = []byte(key)
	}
	dir, start := path.Split(typed)
	group, err := ndslab.OpenGroup(ctx, dir, opts)
	if err != nil {
		if whole, err := ndslab.OpenGroup(ctx, typed, opts); err == nil {
			defer whole.Close()
			return []string{typed + "/"}, cobra.ShellCompDirectiveNoSpace
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
	defer group.Close()
	links, _ := group.Links(ctx) // with none, there is nothing to offer
	var offers []string
	directive := cobra.ShellCompDirectiveNoFileComp
	for _, link := range links {
		// A shell may expand what it is offered, so a name that is more than text is left out.
		if !strings.HasPrefix(link.Name, start) || strings.ContainsFunc(link.Name, func(r rune) bool { return r < ' ' || strings.ContainsRune("$`\\\"';&|<>\x7f", r) }) {
			continue
		}
		offer := dir + link.Name
		if len(offers) < 200 { // beyond a screenful, opening each is not worth the wait
			if member, err := group.Open(ctx, link.Name); err == nil {
				if _, ok := member.(*ndslab.Group); ok {
					offer, directive = offer+"/", directive|cobra.ShellCompDirectiveNoSpace
				}
				_ = member.Close() // it was only read
			}
		}
		offers = append(offers, offer)
	}
	return offers, directive
}
