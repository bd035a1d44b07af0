package maintenance

import (
	"context"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
)

// StopOptions name the nodes to stop: by id, or all brokers of a rack.
type StopOptions struct {
	Nodes []int32
	Rack  string
	// IgnoreTopics holds the names or globs of topics that may go down.
	IgnoreTopics []string
	// Wait waits for a yes, for at most MaxWait unless that is 0. An answer of never ends it.
	Wait    bool
	MaxWait time.Duration
	DryRun  bool
}

// asker is one call of OKToStop.
type asker struct {
	watch
	StopOptions
	began time.Time
	// question has no nodes before the first observation.
	question stop
}

// OKToStop says whether the nodes can stop now. A yes takes two observations, and reserves the stop.
func OKToStop(ctx context.Context, s *runs.Session, o StopOptions) (*Verdict, error) {
	a := &asker{watch: newWatch(s, o.DryRun), StopOptions: o, began: s.Now()}
	var failingSince time.Time
	for {
		verdict, seen, err := a.awaitAnswer(ctx)
		if err != nil || !verdict.OK || o.DryRun {
			return verdict, err
		}
		final, err := a.reserve(ctx, seen, a.question)
		switch {
		case err == nil && (final.OK || a.timeLeft() == 0):
			return &final, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil || isOutrun(err):
			failingSince = time.Time{}
		case !a.mayPass(seen, err) || (!failingSince.IsZero() && s.Now().Sub(failingSince) > admin.WorstLag):
			verdict.NotReserved = err.Error()
			return verdict, nil
		case failingSince.IsZero():
			failingSince = s.Now()
		}
	}
}

// timeLeft is negative for no limit.
func (a *asker) timeLeft() time.Duration {
	if a.Wait && a.MaxWait == 0 {
		return -1
	}
	return max(a.MaxWait-a.admin.Now().Sub(a.began), 0)
}

func (a *asker) awaitAnswer(ctx context.Context) (verdict *Verdict, seen sight, err error) {
	var refusal error
	ctx, refuse := context.WithCancel(ctx)
	defer refuse()
	err = a.await(ctx, a.timeLeft(), 2, func(s sight) string {
		if refusal = a.frame(s.Cluster); refusal == nil {
			verdict, seen = new(s.judge(a.question)), s
		}
		if refusal != nil || verdict.Answer == Never {
			refuse()
			return ""
		}
		if topic := a.store.Topic; verdict.OK && a.writes && !topic.Exists {
			_ = topic.Prepare(ctx, s.Cluster, nil) // now, so that the next observation shows it; reserve says what fails
		}
		return strings.Join(lists.Map(verdict.Reasons, Reason.String), "; ")
	})
	switch {
	case refusal != nil:
		return nil, seen, refusal
	case verdict != nil && verdict.Answer == Never:
		return verdict, seen, nil
	case hasGivenUp(err) && (verdict == nil || verdict.OK):
		return nil, seen, exit.Unreachable.Wrap(err)
	case err != nil && !hasGivenUp(err):
		return nil, seen, err
	}
	return verdict, seen, nil
}

// frame makes the question. An ignored topic may be deleted during a wait.
func (a *asker) frame(c *cluster.Cluster) error {
	nodes, err := a.resolve(c)
	if err == nil && a.question.nodes == nil {
		err = checkIgnored(c, a.IgnoreTopics)
	}
	a.question = stop{nodes: nodes, ignored: a.IgnoreTopics}
	return err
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

// Judge is the verdict on stopping one node, from a full observation with the quorum. It reserves nothing.
func Judge(c *cluster.Cluster, now time.Time, node int32) Verdict {
	return sight{Cluster: c, reserved: marks.Reserved(c, now)}.judge(stop{nodes: []int32{node}})
}
