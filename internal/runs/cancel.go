package runs

import (
	"context"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
	"kafka/internal/throttle"
)

// CancelOptions say what to cancel. With neither Plan nor Topics, that is every move and every unfinished run.
type CancelOptions struct {
	// Plan is nil when none was given. Topics holds names or globs.
	Plan                             []cluster.Assignment
	Topics                           []string
	Force, DryRun, PreserveThrottles bool
	// Literal does as Apache's tool: it never asks, cancels a plan's partitions
	// wherever they are heading, and leaves them in Kafka's order.
	Literal bool
}

// Cancelled is the outcome of a cancel, or of a dry run.
type Cancelled struct {
	admin.Cancelled
	StoppedRuns []string         `json:"stopped_runs"`
	Cleared     throttle.Touched `json:"cleared"`
	// Decided is what the cancel set out to do.
	Decided undo.Cancellation `json:"-"`
	// After is the cluster once it has ended well.
	After *cluster.Cluster `json:"-"`
}

// ExitCode returns the code that the outcome calls for.
func (c *Cancelled) ExitCode() int {
	switch {
	case len(c.Failed) > 0:
		return exit.Failed
	case len(c.Refused) > 0:
		return exit.NeedsPerson
	}
	return exit.OK
}

// Cancel stops runs, cancels moves and clears their throttles. Once it has begun, an outcome comes beside any error.
func (s *Session) Cancel(ctx context.Context, o CancelOptions) (*Cancelled, error) {
	c, err := s.Survey(ctx, false)
	if err == nil {
		c, err = s.awaitLateMarker(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	known, unread := s.Runs.Latest(ctx, c)
	if unread != nil {
		s.Warn("%v", unread)
	}
	request, err := o.request(c, known, s.Warn)
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	result := &Cancelled{
		StoppedRuns: runsCoveredBy(request, c, known, s.Runs.Topic.Unread != nil), Decided: undo.Cancel(c, request),
		Cleared: throttle.TouchedBy(nil, nil),
	}
	if o.DryRun {
		result.Cancelled = admin.Foresee(result.Decided)
		return result, nil
	}
	blind := request.Plan == nil && request.Topics == nil && s.Runs.Topic.MayHideRun(ctx)
	outage := s.Runs.Topic.Unread // which may be over by the time that the person has agreed
	if !o.Literal && (!result.Decided.Empty() || len(result.StoppedRuns) > 0 || blind) {
		if c, err = s.agreeToCancel(ctx, c, result); err != nil {
			return nil, err
		}
	}
	request.Force = request.Force || o.Literal
	result.Cancelled = admin.Foresee(undo.Cancellation{})
	stopping := s.Runs.Stop(s.Say)
	if blind {
		if err := stopping.Unseen(ctx, c, outage); err != nil {
			return nil, err
		}
	}
	defer s.veto(ctx, c, result.StoppedRuns...)
	if c, err = s.stopAndCancel(ctx, c, stopping, request, result); err != nil {
		return result, err
	}
	if !o.PreserveThrottles {
		result.Cleared, err = s.Sweep(ctx, c, throttle.Scope{Topics: request.TopicSet()})
	}
	s.closeCancelled(ctx, c, known, result)
	result.After = c
	return result, err
}

func (s *Session) agreeToCancel(ctx context.Context, c *cluster.Cluster, r *Cancelled) (*cluster.Cluster, error) {
	s.Say("%s", s.Name)
	s.Say("")
	s.PreviewCancel(r.Decided, r.StoppedRuns)
	question := "Go ahead?"
	if count := len(r.Decided.Moves) + len(r.Decided.Dirs); count > 0 {
		question = "Cancel " + units.Count(count, "move") + "?"
	}
	return s.agree(ctx, c, question)
}

func (o CancelOptions) request(
	c *cluster.Cluster, known []*journal.Run, warn func(string, ...any),
) (request undo.Request, err error) {
	request = undo.Request{Force: o.Force, AnyTarget: o.Literal, KeepKafkaOrder: o.Literal}
	if o.Plan != nil {
		request.Plan = make(map[cluster.TopicPartition]cluster.Assignment, len(o.Plan))
	}
	var missing []string
	o.Plan = outlook(c, o.Plan)
	for _, a := range o.Plan {
		if request.Plan[a.TopicPartition] = a; c.Partition(a.TopicPartition) == nil {
			missing = append(missing, a.String())
		}
	}
	if o.Literal {
		return request, nil
	}
	request.Known = journal.LastMoves(known)
	// One deleted topic must not stand in the way of stopping a bad move.
	if len(missing) > 0 && len(missing) == len(o.Plan) {
		return request, fmt.Errorf("the cluster has none of the plan's partitions (%s); "+
			"check the plan, and the cluster with kafka connection", units.Some(missing, 5))
	} else if len(missing) > 0 {
		warn("the cluster does not have %s", units.Some(missing, 5))
	}
	if len(o.Topics) > 0 {
		request.Topics, err = c.MatchTopics(o.Topics)
	}
	return request, err
}

// runsCoveredBy returns the unfinished runs that the request leaves nothing of. Only its moves can tell that of a plan
// or some topics. A run's own file stands in for the topic where that is unread, although the run may have ended.
func runsCoveredBy(request undo.Request, c *cluster.Cluster, known []*journal.Run, topicUnread bool) []string {
	ids := []string{}
	for _, run := range marker.Runs(c) {
		if request.Plan == nil && request.Topics == nil {
			ids = append(ids, run.ID)
		}
	}
	goesOn := func(m journal.Move) bool { return !m.Status.Phase.Ended() && !request.Selects(m.TopicPartition) }
	for _, run := range known {
		isOpen := run.State == journal.Unfinished && (run.Home != journal.OwnFile || (topicUnread && !isMade(run, c)))
		if isOpen && !slices.ContainsFunc(run.Moves, goesOn) && !slices.Contains(ids, run.ID) {
			ids = append(ids, run.ID)
		}
	}
	return ids
}

// stopAndCancel stops the result's runs and cancels the moves. It returns the cluster afterwards.
func (s *Session) stopAndCancel(
	ctx context.Context, c *cluster.Cluster, stopping *store.Stopping, request undo.Request, result *Cancelled,
) (_ *cluster.Cluster, err error) {
	for _, id := range result.StoppedRuns {
		if err := stopping.Run(ctx, c, id); err != nil {
			return nil, err
		}
	}
	if len(result.StoppedRuns) > 0 || stopping.Indirect {
		if c, err = observeAgain(ctx, s.Admin, c); err != nil {
			return nil, err
		}
	}
	if result.Cancelled, c, err = s.CancelMoves(ctx, c, request); err != nil {
		return nil, err
	}
	if stopping.AwaitSubmits(ctx) || stopping.Indirect {
		return cancelStragglers(ctx, s.Admin, c, request, &result.Cancelled)
	}
	return c, nil
}

// cancelStragglers takes back what a run submitted before it learnt that it was stopped.
func cancelStragglers(
	ctx context.Context, a admin.Admin, c *cluster.Cluster, request undo.Request, result *admin.Cancelled,
) (*cluster.Cluster, error) {
	lag := admin.UsualLag
	if a.AppliesConfigsLate(ctx) {
		lag = admin.LongLag
	}
	if err := a.Sleep(ctx, lag); err != nil {
		return nil, err
	}
	c, err := observeAgain(ctx, a, c)
	if err != nil {
		return nil, err
	}
	if decided := undo.Cancel(c, request); len(decided.Moves)+len(decided.Dirs) == 0 {
		return c, nil
	}
	more, after, err := a.CancelMoves(ctx, c, request)
	if err != nil {
		return nil, err
	}
	// What was refused at first, and is still moving, has been judged again.
	result.Refused = slices.DeleteFunc(result.Refused, func(refusal cluster.Setback) bool {
		p := c.Partition(refusal.TopicPartition)
		return p != nil && (p.Moving() || p.MovingDirs())
	})
	// A failure of the first pass stands, unless the second has had the same partition in hand.
	again := lists.Set(slices.Concat(
		cluster.PartitionsIn(more.Moves), cluster.PartitionsIn(more.Dirs), cluster.PartitionsIn(more.Failed)))
	result.Failed = slices.DeleteFunc(result.Failed, func(f cluster.Setback) bool { return again[f.TopicPartition] })
	result.Refused, result.Failed = append(result.Refused, more.Refused...), append(result.Failed, more.Failed...)
	result.Unordered, result.Denied = append(result.Unordered, more.Unordered...), result.Denied || more.Denied
	result.Moves, result.Dirs = append(result.Moves, more.Moves...), append(result.Dirs, more.Dirs...)
	slices.SortFunc(result.Moves, func(a, b undo.Reversal) int { return a.Compare(b.TopicPartition) })
	return after, nil
}

// closeCancelled records the end of the detached runs whose last moves were cancelled, and tells this host's files.
func (s *Session) closeCancelled(ctx context.Context, c *cluster.Cluster, known []*journal.Run, result *Cancelled) {
	for _, run := range known {
		abandoned := run.State == journal.Detached && undo.Abandoned(run, c, result.Moves)
		if abandoned {
			s.Runs.Retract(ctx, run)
		}
		if abandoned || (slices.Contains(result.StoppedRuns, run.ID) && run.Home != journal.OwnFile) {
			s.Runs.CloseFile(run)
		}
	}
}
