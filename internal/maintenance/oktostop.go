package maintenance

import (
	"context"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
)

// StopOptions name the nodes to stop: by id, or all brokers of a rack.
type StopOptions struct {
	Nodes []int32
	Rack  string
	// Wait waits for a yes, for at most MaxWait unless that is 0. An answer of never ends it.
	Wait    bool
	MaxWait time.Duration
}

// OKToStop says whether the nodes can stop now. A yes takes two observations. It reserves nothing.
func OKToStop(ctx context.Context, a admin.Admin, say func(string, ...any), o StopOptions) (*Verdict, error) {
	limit := o.MaxWait
	if o.Wait && limit == 0 {
		limit = -1
	}
	var verdict *Verdict
	var refusal error
	ctx, refuse := context.WithCancel(ctx)
	defer refuse()
	w := watch{admin: a, say: say}
	err := w.await(ctx, limit, 2, func(seen sight) string {
		nodes, err := o.resolve(seen.Cluster)
		if refusal = err; err == nil {
			verdict = new(seen.judge(stop{nodes: nodes}))
		}
		if err != nil || verdict.Answer == Never {
			refuse()
			return ""
		}
		return strings.Join(lists.Map(verdict.Reasons, Reason.String), "; ")
	})
	switch {
	case refusal != nil:
		return nil, refusal
	case verdict != nil && verdict.Answer == Never:
		return verdict, nil
	case hasGivenUp(err) && (verdict == nil || verdict.OK):
		return nil, exit.Unreachable.Wrap(err)
	case err != nil && !hasGivenUp(err):
		return nil, err
	}
	return verdict, nil
}

func (o StopOptions) resolve(c *cluster.Cluster) ([]int32, error) {
	if o.Rack == "" {
		return o.Nodes, checkKnown(c, o.Nodes)
	}
	var ids []int32
	var racks []string
	for _, b := range c.Brokers {
		if racks = append(racks, b.Rack); b.Rack == o.Rack {
			ids = append(ids, b.ID)
		}
	}
	racks = slices.DeleteFunc(lists.Distinct(racks), func(rack string) bool { return rack == "" })
	switch {
	case len(racks) == 0:
		return nil, exit.Refuse("no broker has a rack; name the nodes by id")
	case ids == nil:
		return nil, exit.Refuse("the cluster has no rack %q; its racks are %s", o.Rack, strings.Join(racks, ", "))
	}
	return ids, nil
}
