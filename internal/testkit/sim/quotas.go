package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
)

// Quotas are the cluster's client quotas.
type Quotas struct {
	// Unsupported makes it a cluster that keeps none, and Authorizer one that has ACLs.
	Unsupported, Authorizer bool
	Values                  map[string]int64
	// Writes counts the requests that have changed them.
	Writes int

	// earlier is what a broker that trails shows, for a moment after changed.
	earlier map[string]int64
	changed time.Time
}

// Rights are what a process's login may do with quotas.
type Rights int

// The rights, from most to least.
const (
	AltersConfigs Rights = iota
	DescribesConfigs
	NoRights
)

func (a *Actor) askForQuotas(ctx context.Context, needed Rights) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.Travel()
	switch {
	case a.Quotas.Unsupported:
		return cluster.ErrNoQuotas
	case a.Rights > needed:
		return fmt.Errorf("%w: %w", cluster.ErrRefused, cluster.ErrDenied)
	}
	return nil
}

// ReadQuotas asks a broker that may trail, or all of them.
func (a *Actor) ReadQuotas(ctx context.Context, everyBroker bool) (quotas []cluster.Quota, err error) {
	if err := a.askForQuotas(ctx, DescribesConfigs); err != nil {
		return nil, err
	}
	defer a.Travel()
	views := []map[string]int64{a.Quotas.Values}
	if a.clock.Sub(a.Quotas.changed) < 2*Tick && (a.Trailing || (a.Lagging && a.Random.IntN(3) == 0)) {
		if views = append(views, a.Quotas.earlier); !everyBroker {
			views = views[1:]
		}
	}
	for _, view := range views {
		for _, id := range slices.Sorted(maps.Keys(view)) {
			quotas = append(quotas, cluster.Quota{ClientID: id, Value: view[id]})
		}
	}
	return quotas, nil
}

// WriteQuotas sets and removes quotas. During an outage it may take effect and still fail.
func (a *Actor) WriteQuotas(ctx context.Context, quotas []cluster.Quota, validateOnly bool) error {
	if err := a.askForQuotas(ctx, AltersConfigs); err != nil {
		return err
	}
	defer a.Travel()
	if q := &a.Quotas; !validateOnly && (!a.Outage || a.Random.IntN(2) == 0) {
		a.Log("quotas %v", quotas)
		q.earlier, q.changed, q.Values = q.Values, a.clock, map[string]int64{}
		maps.Copy(q.Values, q.earlier)
		for _, quota := range quotas {
			if q.Values[quota.ClientID] = quota.Value; quota.Value == 0 {
				delete(q.Values, quota.ClientID)
			}
		}
		q.Writes++
	}
	if a.Outage {
		return ErrUnreachable
	}
	return nil
}

// HasAuthorizer reports whether the cluster has ACLs.
func (a *Actor) HasAuthorizer(context.Context) bool { return a.Quotas.Authorizer }
