package heal

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"kafka/internal/events"
)

// The subjects of a call for a person.
const (
	ofView    = "hold/view"
	ofRestart = "hold/restart"
	ofLoss    = "hold/loss"
	ofStep    = "step/"
	ofStall   = "stall/"
)

// stallSettles is how long a stall must have gone unseen while moves go on. Each host judges one by its own samples.
const stallSettles = 10 * time.Minute

// witness tells the options' witness what a round has found.
func (h *healer) witness(ctx context.Context, j *judge, began time.Time) {
	if j == nil || h.options.Witness == nil || h.options.DryRun || ctx.Err() != nil {
		return
	}
	s := events.Sight{
		Cluster: j.observed, Began: began, Healing: j.isOn(), Calls: h.calls(j), Verdict: h.report.verdict(j),
		Notes: h.report.Notes,
	}
	for _, step := range h.report.Did[h.witnessed:] {
		if step.how.plan == nil && step.how.urgency != ofRun {
			s.Deeds = append(s.Deeds, events.Fact{
				Kind: events.HealerActed, Subject: ofStep + step.Remedy, Remedy: step.Remedy,
				Message: step.Reason + ": " + step.Action,
			})
		}
	}
	h.witnessed = len(h.report.Did)
	h.options.Witness(ctx, s)
}

// calls returns each reason for which the report has the exit code that calls a person.
func (h *healer) calls(j *judge) (calls []events.Fact) {
	r := &h.report
	add := func(subject, remedy, message string) {
		calls = append(calls, events.Fact{Kind: events.NeedsPerson, Subject: subject, Remedy: remedy, Message: message})
	}
	for _, step := range r.Steps {
		if step.State == NeedsPerson {
			add(step.subject(), step.Remedy, step.Reason+"; would "+step.Action+", but "+step.Why)
		}
	}
	switch {
	case j.QuorumLost():
		add(ofView, "", "the controller quorum is lost: "+j.Quorum.Lost)
	case !r.NeedsPerson || r.Hold == "":
	case len(j.Runs) > 0 && j.Runs[0].IsRestart():
		add(ofRestart, "", r.Hold)
	case r.blind:
		add(ofView, "", r.Hold)
	default:
		add(ofLoss, "", r.Hold)
	}
	if r.Verify != nil {
		for _, stall := range r.Verify.Stalls {
			add(ofStall+strings.ReplaceAll(stall.Key(), " ", "/"), "", stall.String())
		}
	}
	return calls
}

func (s Step) subject() string { return ofStep + cmp.Or(s.cause, s.Remedy) }

// verdict ends a call only when its cause is seen to be gone: not for a snooze, a partial view, or one more try.
func (r Report) verdict(j *judge) events.Verdict {
	return func(call events.Fact) time.Duration {
		cause, isStep := strings.CutPrefix(call.Subject, ofStep)
		isListed := slices.ContainsFunc(r.Steps, func(s Step) bool { return s.subject() == call.Subject && s.State != Off })
		isHidden := isStep && (j.isBusy() || len(j.dead) > 0) && j.outlastsRun(Sighting{Cause: cause})
		isStall := strings.HasPrefix(call.Subject, ofStall)
		switch {
		case r.blind, isListed, isHidden, call.Subject == ofLoss && j.disaster() != "", isStall && r.Verify == nil:
			return events.Undecided
		case isStall && j.isBusy():
			return stallSettles
		}
		return 0
	}
}
