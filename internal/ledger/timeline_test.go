package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
)

// story returns what is new in a timeline.
func (w *world) story(t *Timeline) (lines []string) {
	var offsets []int64
	lost, err := t.Read(ctx, func(c *Change) {
		line := fmt.Sprintf("%s>%s%s", c.Old, c.New, c.Detail)
		if c.Run != nil {
			line = fmt.Sprint(c.Run.ID, ":", []string{"opened", "claimed", "updated", "terms", "stopped", "left"}[c.Kind])
		}
		lines, offsets = append(lines, line), append(offsets, c.Offset)
	})
	w.must(err)
	for i, offset := range slices.Backward(offsets) {
		if slices.Contains(lost, offset) {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	return lines
}

func (w *world) timeline() *Timeline {
	return &Timeline{Ledger: w.reader(), Notes: []string{Aside + "note"}, PartsWith: "nothing"}
}

func TestATimelineHasOnlyWhatCounted(t *testing.T) {
	inWorld(t, func(w *world) {
		following, late := w.timeline(), w.reader()
		w.open("first")
		_, err := late.Open(ctx, errand("late"), nil)
		w.Want("the late one is refused", errors.Is(err, ErrOutrun), true)
		w.Want("the beginning", w.story(following), "[first:opened]")

		early, late := w.reader(), w.reader()
		for i, l := range []*Ledger{early, late} {
			won, err := l.ReplaceAside(ctx, Aside+"note", i, "said")
			w.Want("it won", []any{won, err}, []any{i == 0, nil})
		}
		h, err := w.take(early, "first")
		w.must(err)
		w.must(h.End(ctx, Done))
		w.must(late.Notice(ctx, 7))
		const rest = `>0"said" first:claimed first:left >7]`
		w.Want("the rest", w.story(following), "["+rest)
		w.topic.Compact()
		w.Want("all of it", w.story(w.timeline()), "[first:opened "+rest)
	})
}

func TestANoteThatIsAsideOutdatesNoDecision(t *testing.T) {
	inWorld(t, func(w *world) {
		healer := w.reader()
		turn := healer.State.Turn
		_, err := w.reader().ReplaceAside(ctx, Aside+"note", 1, nil)
		w.must(err)
		_, err = healer.Open(ctx, errand("repair"), &turn)
		w.must(err)
	})
}

func TestNoticesAreKeptForNinetyDaysAndWithinTheirBytes(t *testing.T) {
	inWorld(t, func(w *world) {
		age := func(days int) {
			for i := range w.topic.Records {
				w.topic.Records[i].Time = w.topic.Records[i].Time.AddDate(0, 0, -days)
			}
		}
		sweep := func() []string {
			l := w.reader()
			w.must(l.Touch(ctx))
			l.State.Swept = l.State.Now.Add(-sweepEvery)
			w.must(l.Expire(ctx))
			w.topic.Compact()
			return w.story(w.timeline())
		}
		for i, days := range []int{1, 10, 10, int(keepFor/cluster.Day) - 15} {
			w.must(w.reader().Notice(ctx, i))
			w.must(Update(ctx, w.reader(), Aside+"note", func(n *int) error { *n = i + 1; return nil }))
			age(days)
		}
		w.Want("what is left", sweep(), "[>2 2>3 >3 3>4]")
		for range 40 {
			w.must(w.reader().Notice(ctx, strings.Repeat("x", keptNoticeBytes/32)))
		}
		age(2)
		w.Want("large notices and versions", len(sweep()), 31+2)
	})
}

func TestTwoWritersOfOneStateAreNoReplay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(w.reader().Touch(ctx))
		early, late := w.reader(), w.reader()
		w.must(errors.Join(early.Touch(ctx), late.Touch(ctx)))
		w.Want("suspects", w.reader().Suspects(), "[]")
	})
}
